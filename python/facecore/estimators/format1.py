"""Estimators from models of format 1, brought up to date."""

from typing import Any

import numpy as np

from facecore import _native
from facecore.estimators.matchers import ElasticMatcher
from facecore.matching.index import Index


def migrated(estimator: Any) -> Any:
    if isinstance(estimator, ElasticMatcher):
        state: Any = vars(estimator)
        (codes, owners), classes = state["index_"], estimator.classes_.tolist()
        names = dict(zip(state.pop("owners_").tolist(), classes, strict=True))
        people = [names[owner] for owner in owners.tolist()]
        estimator.index_ = Index.empty("elastic").added(people, _native.templates_from_codes(codes))
        estimator.columns_ = np.array([estimator.index_.columns[name] for name in classes])
    return estimator
