"""The experiments of the five papers, as data.

Most of the papers' tables are lost, so ``reported`` holds only what their text still gives.
"""

from facecore.evaluation.papers import csgt_wmt, glc_ksvd, gradientface, lpp, olgbp

PAPERS = {
    "olgbp": olgbp.experiments(),
    "csgt-wmt": csgt_wmt.experiments(),
    "glc-ksvd": glc_ksvd.experiments(),
    "gradientface": gradientface.experiments(),
    "2dlpp": lpp.experiments(),
}
