"""The methods, each a short recipe over shared parts."""

import difflib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from facecore import estimators as parts
from facecore.estimators.base import short_names

DEFAULT = "elastic"


def _pipeline(**steps: Any) -> parts.Recognizer:
    return parts.Recognizer([(name, step) for name, step in steps.items() if step is not None])


def _projection(n_components: int | None, random: bool) -> Any:
    if n_components is None:
        return None
    return parts.RandomProjection(n_components) if random else parts.WeightedPCA(n_components, 0)


def _representation(
    features: Callable[[], Any],
    classifier: Callable[[], Any],
    /,
    n_components: int | None = None,
    random_projection: bool = False,
) -> parts.Recognizer:
    return _pipeline(
        standardize=parts.Standardize(rescale=features is parts.Pixels),
        features=features(),
        projection=_projection(n_components, random_projection),
        classifier=classifier(),
    )


def _pixel_subspace(projection: Callable[[], Any], /) -> parts.Recognizer:
    return _pipeline(
        standardize=parts.Standardize(rescale=True),
        features=parts.Pixels(),
        projection=projection(),
        classifier=parts.NearestNeighbor(),
    )


def _texture(features: Callable[[], Any], channels: int | None = None, /) -> parts.Recognizer:
    return _pipeline(
        standardize=parts.Standardize(rescale=True),
        features=features(),
        fusion=channels and parts.ChannelWeights(channels),
        projection=parts.WeightedPCA(),
        classifier=parts.NearestNeighbor("cosine"),
    )


def _dictionary(weights: dict[str, Any], /, paper_features: bool = False) -> parts.Recognizer:
    return _pipeline(
        standardize=parts.Standardize(max_side=192),
        features=parts.Gabor(normalize="map" if paper_features else "point"),
        projection=_projection(504, random=paper_features),
        classifier=parts.LabelConsistentKSVD(**weights),
    )


def _nearest(features: Callable[[], Any], classifier: Callable[[], Any], /) -> parts.Recognizer:
    return _pipeline(standardize=parts.Standardize(), features=features(), classifier=classifier())


def _histograms(features: Callable[[], Any], /) -> parts.Recognizer:
    return _nearest(features, partial(parts.NearestNeighbor, "chi-square"))


def _adaptive_gradient() -> parts.Recognizer:
    return parts.AdaptiveRecognizer(_nearest(parts.Gradientface, parts.AngleNeighbor).steps)


def _with_illumination(model: Any, method: str | None) -> Any:
    """A model with the light evened out first, once its images have their size."""
    if method is None:
        return model
    step = "illumination", parts.Illumination(method)
    if not hasattr(model, "steps"):
        return parts.Recognizer([step, ("classifier", model)])
    return type(model)([model.steps[0], step, *model.steps[1:]])


def _matrix(rows: str, columns: str | None = None, /) -> parts.Recognizer:
    return _pipeline(
        standardize=parts.Standardize(rescale=True),
        projection=parts.MatrixProjection(rows, columns),
        classifier=parts.MatrixNeighbor(),
    )


@dataclass(frozen=True)
class Recipe:
    """A method in one line, and how to build it. ``build`` may take options that pick steps."""

    summary: str
    build: Callable[..., Any]


RECIPES = {
    "elastic": Recipe(
        "sign bits matched cell by cell (the default)", lambda: parts.ElasticMatcher()
    ),
    "hybrid": Recipe(
        "elastic matching joined with a pretrained network", lambda: parts.HybridMatcher()
    ),
    "sface": Recipe("that network alone", lambda: parts.NetworkMatcher()),
    "resnet": Recipe("dlib's network alone", lambda: parts.ResNetMatcher()),
    "olgbp": Recipe(
        "orthogonal Log-Gabor binary patterns, then CRC",
        partial(_representation, parts.OLGBP, parts.CRC),
    ),
    "lgbp": Recipe(
        "the same with every orientation at every scale",
        partial(_representation, partial(parts.OLGBP, full=True), parts.CRC),
    ),
    "crc": Recipe(
        "collaborative representation of pixels", partial(_representation, parts.Pixels, parts.CRC)
    ),
    "src": Recipe(
        "sparse (L1) representation of pixels", partial(_representation, parts.Pixels, parts.SRC)
    ),
    "eigenfaces": Recipe(
        "PCA of pixels", partial(_pixel_subspace, partial(parts.WeightedPCA, 150, 0))
    ),
    "fisherfaces": Recipe(
        "PCA then LDA of pixels; needs two images a person", partial(_pixel_subspace, parts.Fisher)
    ),
    "gabor-wpca": Recipe(
        "Gabor magnitudes, weighted PCA",
        partial(_texture, partial(parts.Gabor, step=4, normalize="log")),
    ),
    "csgt": Recipe(
        "circular Gabor magnitudes, weighted PCA", partial(_texture, parts.CircularGabor)
    ),
    "csgt-tsf": Recipe(
        "their block means and deviations", partial(_texture, parts.BlockStatistics)
    ),
    "csgt-wmt": Recipe(
        "those statistics fused by adaptive weights", partial(_texture, parts.BlockStatistics, 10)
    ),
    "ksvd": Recipe(
        "Gabor features, a K-SVD dictionary, a ridge classifier",
        partial(_dictionary, {"alpha": 0.0, "beta": 0.0}),
    ),
    "d-ksvd": Recipe("with the classifier learned jointly", partial(_dictionary, {"alpha": 0.0})),
    "glc-ksvd1": Recipe("with label-consistent atoms", partial(_dictionary, {"beta": 0.0})),
    "glc-ksvd2": Recipe("with both", partial(_dictionary, {})),
    "gradientface": Recipe(
        "gradient directions after Gaussian smoothing",
        partial(_nearest, partial(parts.Gradientface, sigma=0.6), parts.AngleNeighbor),
    ),
    "bspline-gradientface": Recipe(
        "the same after a B-spline chosen for the noise", _adaptive_gradient
    ),
    "ogpf": Recipe(
        "gradient phase in five directions (a reconstruction)",
        partial(_nearest, parts.OGPF, parts.AngleNeighbor),
    ),
    "ogbp": Recipe(
        "gradient signs in eight directions (a reconstruction)",
        partial(_nearest, parts.OGBP, parts.NearestNeighbor),
    ),
    "csgmp": Recipe(
        "histograms of gradient magnitude and phase (a reconstruction)",
        partial(_histograms, parts.CSGMP),
    ),
    "lbph": Recipe(
        "histograms of uniform local binary patterns", partial(_histograms, parts.LBPHistograms)
    ),
    "lgbphs": Recipe("the same on Gabor magnitudes", partial(_histograms, parts.LGBPHistograms)),
    "lpq": Recipe("histograms of local phase", partial(_histograms, parts.LPQHistograms)),
    "hog": Recipe("histograms of oriented gradients", partial(_histograms, parts.HOG)),
    "2dpca": Recipe("PCA of image rows", partial(_matrix, "pca")),
    "2dlda": Recipe("LDA of image rows", partial(_matrix, "lda")),
    "2dlpp": Recipe("locality-preserving projection of rows", partial(_matrix, "lpp")),
    "improved-2dlpp": Recipe("the same on a supervised graph", partial(_matrix, "slpp")),
    "bi-2dpca": Recipe("PCA of rows and of columns", partial(_matrix, "pca", "pca")),
    "bi-2dlda": Recipe("LDA of rows and of columns", partial(_matrix, "lda", "lda")),
    "bi-2dpca-lda": Recipe("PCA of rows, LDA of columns", partial(_matrix, "pca", "lda")),
    "bi-2dlpp-pca": Recipe("LPP of rows, PCA of columns", partial(_matrix, "lpp", "pca")),
    "bi-2dlpp": Recipe(
        "supervised LPP with PCA on rows, and with LDA on columns",
        partial(_matrix, "slpp+pca", "slpp+lda"),
    ),
}


def make_recognizer(
    method: str = DEFAULT, *, illumination: str | None = None, **params: Any
) -> Any:
    """A scikit-learn classifier of images ``(n, h, w)``, not yet fitted.

    Parameters
    ----------
    method : str
        One that ``facecore methods`` lists.
    illumination : {"tan-triggs", "equalize", "weberface", "self-quotient"}, optional
        Even out the light first.
    **params
        Parameters of its steps, as ``scales`` or in full as ``features__scales``.

    Examples
    --------
    >>> make_recognizer("olgbp", scales=4).get_params()["features__scales"]
    4
    """
    if not isinstance(method, str) or method not in RECIPES:
        guess = difflib.get_close_matches(str(method).lower(), RECIPES, 1)
        hint = f"did you mean {guess[0]}?" if guess else f"there are {', '.join(RECIPES)}"
        raise ValueError(f"there is no method {method!r}; {hint}")
    build = RECIPES[method].build
    options = {name: params.pop(name) for name in _options(build) if name in params}
    return set_parameters(_with_illumination(build(**options), illumination), params, method)


def default_parameters(method: str) -> dict[str, Any]:
    """Every parameter of a method, by its short name."""
    model = make_recognizer(method)
    values = model.get_params()
    named = {short: values[full[0]] for short, full in short_names(model).items()}
    return named | _options(RECIPES[method].build) | {"illumination": None}


def set_parameters(model: Any, params: dict[str, Any], label: str) -> Any:
    """``model.set_params``, with short names. One that several steps share is set on each."""
    names = short_names(model) if params else {}
    for name, value in params.items():
        if not accepts(model, name):
            raise ValueError(
                f"{label} has no parameter {name!r}; it has {', '.join(sorted(names))}"
            )
        model.set_params(**dict.fromkeys(names.get(name, [name]), value))
    return model


def accepts(model: Any, name: str, method: str | None = None) -> bool:
    """Whether ``name`` is a parameter of ``model``, or an option of the method that built it."""
    options = [*_options(RECIPES[method].build), "illumination"] if method else []
    return name in options or name in model.get_params() or name in short_names(model)


def _options(build: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(build).parameters.values()
    return {each.name: each.default for each in parameters if each.kind != each.POSITIONAL_ONLY}
