"""The one reader of tables, labels and weights, with every guard on input.

A table passes through these stages:

1. `_sources` opens any container, and `_series` reads one of its columns.
2. At `fit`, `_survey` judges the kind of each column, with `_text`, and a `Schema` keeps that.
   Later, `_matching` finds those columns in new rows.
3. `_encoding` turns values into numbers.

`_tables` takes these steps for mixed tables, and `_numbers` for the methods that need numbers.
"""

from bosket._data._arrays import (
    MOST_ROWS,
    are_equal,
    as_dense,
    contiguous,
    dense,
    finite_rows,
    locate,
    native_rows,
    refuse_infinity,
    sparse_view,
    stored_values,
    with_stored_values,
)
from bosket._data._clusters import Clusters, are_noise, individuals
from bosket._data._columns import Numbers
from bosket._data._labels import as_array, encode_labels, find_labels, plain_labels
from bosket._data._matching import match, record
from bosket._data._numbers import check_cluster_count, check_columns_of_start, read_rows
from bosket._data._order import declared_order, is_ordered
from bosket._data._recoding import (
    rows_by_level,
    without_levels,
    without_serial_numbers,
    without_written_in,
    written_in,
)
from bosket._data._schema import (
    CATEGORICAL_FEATURES,
    COLUMNS,
    NOMINAL,
    NUMERIC,
    Column,
    Schema,
    positions_of,
)
from bosket._data._serials import are_serial_numbers
from bosket._data._sources import Source, header_of, is_one_column, open_as_given, open_table
from bosket._data._survey import Survey
from bosket._data._tables import (
    HANDLE_UNKNOWN,
    read_like,
    read_more,
    read_request,
    read_table,
    read_without,
    schema_from,
    survey_table,
)
from bosket._data._target import (
    Target,
    mean_r_squared,
    read_classes,
    read_numbers,
    read_outputs,
    with_class_weights,
)
from bosket._data._text import are_identifiers
from bosket._data._ticks import NOT_TICKED, tick_boxes
from bosket._data._values import (
    LevelIndex,
    as_number,
    canonical,
    comparable,
    in_unit,
    short_cut,
    usual_cases,
)
from bosket._data._weights import (
    LARGEST_MEAN_FREQUENCY,
    Frequencies,
    WeightTotals,
    are_whole,
    effective_rows,
    read_counts,
    read_weights,
    row_frequencies,
)

__all__ = [
    "CATEGORICAL_FEATURES",
    "COLUMNS",
    "HANDLE_UNKNOWN",
    "LARGEST_MEAN_FREQUENCY",
    "MOST_ROWS",
    "NOMINAL",
    "NOT_TICKED",
    "NUMERIC",
    "Clusters",
    "Column",
    "Frequencies",
    "LevelIndex",
    "Numbers",
    "Schema",
    "Source",
    "Survey",
    "Target",
    "WeightTotals",
    "are_equal",
    "are_identifiers",
    "are_noise",
    "are_serial_numbers",
    "are_whole",
    "as_array",
    "as_dense",
    "as_number",
    "canonical",
    "check_cluster_count",
    "check_columns_of_start",
    "comparable",
    "contiguous",
    "declared_order",
    "dense",
    "effective_rows",
    "encode_labels",
    "find_labels",
    "finite_rows",
    "header_of",
    "in_unit",
    "individuals",
    "is_one_column",
    "is_ordered",
    "locate",
    "match",
    "mean_r_squared",
    "native_rows",
    "open_as_given",
    "open_table",
    "plain_labels",
    "positions_of",
    "read_classes",
    "read_counts",
    "read_like",
    "read_more",
    "read_numbers",
    "read_outputs",
    "read_request",
    "read_rows",
    "read_table",
    "read_weights",
    "read_without",
    "record",
    "refuse_infinity",
    "row_frequencies",
    "rows_by_level",
    "schema_from",
    "short_cut",
    "sparse_view",
    "stored_values",
    "survey_table",
    "tick_boxes",
    "usual_cases",
    "with_class_weights",
    "with_stored_values",
    "without_levels",
    "without_serial_numbers",
    "without_written_in",
    "written_in",
]
