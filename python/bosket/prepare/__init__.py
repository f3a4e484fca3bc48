"""From a raw table to one that can be clustered."""

from bosket.prepare._columns import FEW_VALUES
from bosket.prepare._prepare import Prepare

__all__ = ["FEW_VALUES", "Prepare"]
