"""scikit-learn's base classes.

They have no annotations, and mypy lets a dataclass with such a base take any arguments. It sees
these stand-ins instead, so that a misspelt parameter is an error.
"""

from typing import Any

MYPY = False  # mypy takes this name as true, and other checkers read scikit-learn's source

if MYPY:

    class Base:
        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...
        def __getstate__(self) -> Any: ...
        def __setstate__(self, state: dict[str, Any]) -> None: ...
        def __sklearn_tags__(self) -> Any: ...
        def get_metadata_routing(self) -> Any: ...

    class ClassifierMixin: ...

    class ClassNamePrefixFeaturesOutMixin: ...

    class ClusterMixin: ...

    class DensityMixin: ...

    class OutlierMixin: ...

    class RegressorMixin: ...

    class TransformerMixin: ...
else:
    from sklearn.base import BaseEstimator as Base
    from sklearn.base import (
        ClassifierMixin,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        DensityMixin,
        OutlierMixin,
        RegressorMixin,
        TransformerMixin,
    )

__all__ = [
    "Base",
    "ClassNamePrefixFeaturesOutMixin",
    "ClassifierMixin",
    "ClusterMixin",
    "DensityMixin",
    "OutlierMixin",
    "RegressorMixin",
    "TransformerMixin",
]
