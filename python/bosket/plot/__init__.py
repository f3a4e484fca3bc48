"""Pictures of fitted models. Each function takes `ax=` and returns it. They need `bosket[plot]`."""

from bosket.plot._clusters import clusters

__all__ = ["clusters"]
