"""Estimators from models of earlier formats, brought up to date a step at a time."""

from typing import Any

import numpy as np

from facecore import _native
from facecore.estimators.matchers import ElasticMatcher, HybridMatcher, Matcher
from facecore.matching.index import Index
from facecore.matching.methods import Method
from facecore.networks.dlib import Dlib


def _make_templates(estimator: Any) -> None:
    """Format 1 held bare codes, and each class's number among their owners."""
    if isinstance(estimator, ElasticMatcher):
        state: Any = vars(estimator)
        codes, owners = state["index_"]
        names = dict(zip(state.pop("owners_").tolist(), estimator.classes_.tolist(), strict=True))
        state["index_"] = "elastic", names, owners, _native.templates_from_codes(codes)


def _name_the_network(estimator: Any) -> None:
    """Format 2 had only dlib's network, and left it unsaid."""
    if isinstance(estimator, Matcher):
        state: Any = vars(estimator)
        (name, names, owners, templates), method = state["index_"], Method()
        if isinstance(estimator, HybridMatcher):
            file, estimator.network = state["network"], state["network"] or "dlib"
            method = Method("hybrid" if name == "hybrid" else "network", Dlib("", file))
        index = Index.empty(method).added([names[owner] for owner in owners.tolist()], templates)
        estimator.index_ = index
        estimator.columns_ = np.array([index.columns[name] for name in estimator.classes_.tolist()])


_STEPS = _make_templates, _name_the_network


def migrated(estimator: Any, version: int) -> Any:
    for step in _STEPS[version - 1 :]:
        step(estimator)
    return estimator
