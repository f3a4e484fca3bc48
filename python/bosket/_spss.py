"""An SPSS file as a table that keeps its dictionary."""

import os
from collections import Counter
from typing import Any

import numpy as np

from bosket._data import NOT_TICKED, are_identifiers, in_unit

# SPSS's own limit when it guesses that numbers without labels are codes.
_MOST_CODES = 24


def read_spss(path: str | os.PathLike[str], *, user_missing: bool = False, **options: Any) -> Any:
    """Read an SPSS file into a pandas data frame. It needs `bosket[spss]`.

    Nominal variables become categoricals and ordinal ones ordered categoricals, with their value
    labels in the order of the codes. Scale variables stay numeric, whatever labels they have.

    Parameters
    ----------
    path : str or path-like
        A .sav or .zsav file.
    user_missing : bool, default=False
        Whether to keep user-missing answers, such as "Don't know", as categories. An ordinal
        variable that has some is then unordered. In a scale variable they are always missing
        values.
    **options : dict
        Arguments of `pyreadstat.read_sav`, such as `usecols` or `encoding`.

    Returns
    -------
    frame : pandas.DataFrame
        `attrs["questions"]` holds the variable labels, which `profile`, `describe`, `typing_tool`
        and `report` show. `attrs["missing"]` holds the ranges of the user-missing codes.
        `attrs["identifiers"]` lists the nominal numeric variables that never repeat, which methods
        for tables then ignore.
    """
    import pyreadstat

    os.stat(path)  # for the usual error, which pyreadstat would replace by its own
    frame, meta = pyreadstat.read_sav(os.fspath(path), user_missing=True, **options)
    missing = {
        name: [(each["lo"], each["hi"]) for each in ranges]
        for name, ranges in meta.missing_ranges.items()
    }
    columns = {
        name: _column(
            frame[name],
            meta.variable_value_labels.get(name, {}),
            meta.variable_measure.get(name),
            missing.get(name, []),
            user_missing,
        )
        for name in frame
    }
    table = type(frame)(columns)
    questions = {name: text for name, text in meta.column_names_to_labels.items() if text}
    nominal = (name for name in table if meta.variable_measure.get(name) == "nominal")
    identifiers = [name for name in nominal if _identify_rows(table[name])]
    table.attrs = {"questions": questions, "missing": missing, "identifiers": identifiers}
    return table


def _identify_rows(values: Any) -> bool:
    """Whether these are whole numbers with another value in nearly every row."""
    if values.dtype.kind != "f" or ((known := values.dropna()) % 1).any():
        return False
    return are_identifiers(known.value_counts().to_numpy(), len(known), np.inf)


def _column(
    values: Any,
    labels: dict[Any, str],
    measure: str | None,
    missing: list[tuple[Any, Any]],
    user_missing: bool,
) -> Any:
    import pandas

    is_text = pandas.api.types.infer_dtype(values) == "string"
    if not is_text and values.dtype.kind != "f":  # dates and times
        return values
    values = values.mask(values == "") if is_text else values
    seen = set(values.dropna().unique().tolist())
    absent = {code for code in {*seen, *labels} if any(a <= code <= b for a, b in missing)}
    codes = sorted({*seen, *labels} - absent)
    unlabelled = [code for code in codes if code not in labels]
    if is_text:  # without labels, the reader tells levels from identifiers
        has_levels = bool(labels) or measure == "ordinal"
    elif measure in ("nominal", "ordinal"):
        are_codes = len(unlabelled) <= _MOST_CODES or (
            measure == "nominal"
            and (len(unlabelled) < len(codes) or not _identify_rows(values[~values.isin(absent)]))
        )
        has_levels = are_codes and all(code % 1 == 0 for code in unlabelled)
    else:
        has_levels = measure != "scale" and bool(codes) and not unlabelled
    if not has_levels:
        return values.mask(values.isin(absent))

    is_tick_box = len(codes) == 1 and codes[0] in seen and codes[0] != 0 and values.isna().any()
    kept = sorted(absent & seen) if user_missing else []
    codes += kept
    levels = [code if is_text else in_unit(code, "number") for code in codes]
    if any(code in labels for code in codes):
        pairs = zip(codes, levels, strict=True)
        texts = [labels.get(code, "").strip() or str(level) for code, level in pairs]
        uses = Counter(texts)
        levels = [
            text if uses[text] == 1 else f"{text} ({level})"
            for text, level in zip(texts, levels, strict=True)
        ]
    places = pandas.Index(codes).get_indexer(values)
    if is_tick_box and NOT_TICKED not in levels:
        places = np.where(values.isna(), 0, places + (places >= 0))
        levels = [NOT_TICKED, *map(str, levels)]
    return pandas.Categorical.from_codes(places, levels, ordered=measure == "ordinal" and not kept)
