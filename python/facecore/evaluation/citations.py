"""Whom to cite for each method, network and data set."""

import re

#: What was used, as a pattern of recipes' and sets' names, and its source.
_SOURCES = {
    "o?lgbp": "OLGBP: Yang, Fu, Zeng and Xu, Face recognition based on orthogonal Log-Gabor binary "
    "pattern, CAAI Transactions on Intelligent Systems 14(2), 2019. doi:10.11992/tis.201708015",
    "csgt.*": "CSGT-WMT: Wang Yurong, Bai Jing and Zhang Xueying, Taiyuan University of Technology "
    "(in Chinese; our copy lacks its title and year).",
    "glc-ksvd.": "GLC-KSVD: Feng Rui and Li Xiaoxia, 基于GLC-KSVD的稀疏表示人脸识别算法 "
    "(our copy lacks its year).",
    "bspline-gradientface": "B-spline gradientfaces: a paper in Chinese on recognition from one "
    "sample, of which our copy lacks the authors and the title.",
    "(improved|bi)-2dlpp": "Bidirectional 2DLPP: Wu, Wang and Shao, Face recognition algorithm "
    "based on improved bi-directional two dimensional locality preserving projection, Journal of "
    "University of Electronic Science and Technology of China 48(6), 2019. "
    "doi:10.3969/j.issn.1001-0548.2019.06.015",
    "eigenfaces": "Eigenfaces: Turk and Pentland 1991.",
    "fisherfaces": "Fisherfaces: Belhumeur, Hespanha and Kriegman 1997.",
    "src": "SRC: Wright, Yang, Ganesh, Sastry and Ma 2009.",
    "crc|o?lgbp": "CRC: Zhang, Yang and Feng 2011.",
    ".*ksvd.?": "K-SVD: Aharon, Elad and Bruckstein 2006.",
    "d-ksvd": "D-KSVD: Zhang and Li 2010.",
    "glc-ksvd[12]": "LC-KSVD: Jiang, Lin and Davis 2011.",
    ".*gradientface": "Gradientfaces: Zhang, Tang, Fang, Shang and Liu 2009.",
    "lbph": "LBP histograms: Ahonen, Hadid and Pietikäinen 2006.",
    "lgbphs": "LGBPHS: Zhang, Shan, Gao, Chen and Zhang 2005.",
    "lpq": "LPQ: Ojansivu and Heikkilä 2008.",
    "hog": "HOG: Dalal and Triggs 2005.",
    ".*2dpca.*": "2DPCA: Yang, Zhang, Frangi and Yang 2004.",
    ".*2dlda": "2DLDA: Li and Yuan 2005.",
    ".*2dlpp.*": "2DLPP: Hu, Feng and Zhou 2007.",
    "network sface": "SFace: Zhong, Deng, Hu, Zhao, Li and Wen 2021.",
    "network dlib": "dlib's ResNet: King 2017.",
    "detector|network .*": "YuNet: Wu, Peng and Yu 2023.",
    "set orl": "ORL: AT&T Laboratories Cambridge; Samaria and Harter 1994.",
    "set yale(100)?": "Yale: Belhumeur, Hespanha and Kriegman 1997.",
    "set yaleb": "Extended Yale B: Georghiades, Belhumeur and Kriegman 2001; Lee, Ho and "
    "Kriegman 2005.",
    "set imm": "IMM: Nordstrøm, Larsen, Sierakowski and Stegmann 2004.",
    "set gt": "Georgia Tech faces: Nefian, Georgia Institute of Technology.",
    "set lfw": "LFW: Huang, Ramesh, Berg and Learned-Miller 2007; Huang, Mattar, Lee and "
    "Learned-Miller 2012.",
    "set ar": "AR: Martínez and Benavente 1998.",
    "set jaffe": "JAFFE: Lyons, Akamatsu, Kamachi and Gyoba 1998.",
    "set feret": "FERET: Phillips, Moon, Rizvi and Rauss 2000.",
    "set cas-peal": "CAS-PEAL: Gao and others 2008.",
}


def citations(used: list[str]) -> list[str]:
    """The sources of some recipes, of ``network ID``, of ``set NAME`` and of the ``detector``."""
    return [text for names, text in _SOURCES.items() if any(re.fullmatch(names, u) for u in used)]
