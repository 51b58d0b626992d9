"""The usual rule, turned on for every column and dimension.

A measure alarms when it is over three standard deviations from its mean over 14 days, the day
itself included, as in Elementary.
"""

import numpy as np

DAYS = 14
_MOST_VALUES = 50  # a text column with more is no dimension
_NUMBERS = ("BIGINT", "INTEGER", "HUGEINT", "DOUBLE")


def plan(db, name):
    """The aggregates to take from a table, by the name of the measure or dimension."""
    aggregates = {"rows": "count(*)"}
    for column, kind, *_ in db.execute(f"DESCRIBE {name}").fetchall():
        aggregates[f"nulls in {column}"] = f"avg(({column} IS NULL)::INT)"
        if kind in _NUMBERS:
            aggregates[f"zeros in {column}"] = f"avg(({column} = 0)::INT)"
            aggregates[f"mean of {column}"] = f"avg({column})"
        elif kind in ("VARCHAR", "JSON", "BOOLEAN"):
            aggregates[f"length of {column}"] = f"avg(length({column}::VARCHAR))"
            if (
                db.execute(f"SELECT count(DISTINCT {column}) FROM {name}").fetchall()[0][0]
                <= _MOST_VALUES
            ):
                aggregates[column] = f"histogram({column})"
    return aggregates


def measure(db, name, aggregates, condition):
    row = db.execute(f"SELECT {', '.join(aggregates.values())} FROM {name} WHERE {condition}")
    found = {}
    for label, value in zip(aggregates, row.fetchall()[0], strict=True):
        if isinstance(value, dict):
            found |= {f"rows with {label} = {each}": rows for each, rows in value.items()}
        elif value is not None:
            found[label] = value
    return found


def alarms(history):
    """The measures that alarm on the last of these days, each a result of `measure`."""
    days = history[-DAYS:]
    labels = sorted(set().union(*days))
    values = np.array([[day.get(label, 0) for day in days] for label in labels], dtype=float)
    with np.errstate(invalid="ignore"):
        within = abs(values[:, -1] - values.mean(1)) <= 3 * values.std(1, ddof=1) + 1e-9
    outside = ~within & np.isfinite(values[:, :-1]).all(1)  # so a new NaN alarms
    return [label for label, alarming in zip(labels, outside, strict=True) if alarming]
