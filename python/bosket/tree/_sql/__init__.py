"""Trees as SQL expressions.

`_dialects` is the table of what differs between databases, and `_quoting` keeps text text.
`_predicates` tests a column as `predict` does, with `_spellings` for text, and `_writer` puts the
tests of a tree together. `_sums` combines the trees of an ensemble.
"""

from bosket.tree._sql._dialects import DialectName
from bosket.tree._sql._sums import to_sql

__all__ = ["DialectName", "to_sql"]
