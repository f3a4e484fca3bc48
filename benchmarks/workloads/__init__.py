"""One module of workloads for each family. Importing the package registers them all."""

from importlib import import_module
from pkgutil import iter_modules

from workload import WORKLOADS, Workload

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")

__all__ = ["WORKLOADS", "Workload"]
