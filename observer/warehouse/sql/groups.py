"""The parts of a scan that group a bucket's rows: by a key's values, or into segments.

Several groupings are one pass with GROUPING SETS, or else a branch each over the same rows.
"""

from collections.abc import Mapping, Sequence

from observer.model.scans import MOST_VALUES, Stat
from observer.warehouse.engines.base import Engine

ROWS = "observer_rows"
# What is known of a key in each bucket, from the number of rows that have each of its values.
FREQUENCIES = {
    Stat.DISTINCT: "COUNT(*)",
    Stat.TOP: "MAX(observer_n)",
    Stat.DUPLICATES: "SUM(observer_n) - COUNT(*)",
    Stat.REPEATS: "SUM(observer_n) - SUM(observer_first)",
}
Key = tuple[str, ...]  # expressions


def frequencies(engine: Engine, keys: Mapping[int, Key], followed: Mapping[int, Key]) -> str:
    """What follows FROM, for the aggregates of FREQUENCIES. Keys come by their part's number.

    Those that are `followed` are compared across buckets, which REPEATS needs.
    """
    counted = "COUNT(*) AS observer_n"
    branches = _grouped(engine, keys, f"{counted}, 1 AS observer_first")
    for part, key in followed.items():
        earliest = f"MIN(observer_bucket) OVER (PARTITION BY {', '.join(_aliases(part, key))})"
        first = f"CASE WHEN observer_bucket = {earliest} THEN 1 ELSE 0 END"
        branches += _grouped(engine, {part: key}, f"{counted}, {first} AS observer_first")
    return f"{_union(branches)} observer_counted\nGROUP BY observer_part, observer_bucket"


def segments(engine: Engine, values: Mapping[int, str], aggregates: Sequence[str]) -> str:
    """What follows FROM: the largest segments, with `observer_value` and `observer_0` onwards."""
    keys = {part: (value,) for part, value in values.items()}
    figures = ", ".join(f"{sql} AS observer_{i}" for i, sql in enumerate(aggregates))
    place = (
        "ROW_NUMBER() OVER (PARTITION BY observer_part, observer_bucket"
        " ORDER BY observer_0 DESC, observer_value)"
    )
    counted = _union(_grouped(engine, keys, figures, with_value=True))
    return (
        f"(SELECT observer_counted.*, {place} AS observer_place FROM {counted} observer_counted)"
        f" observer_ranked\nWHERE observer_place <= {MOST_VALUES}"
    )


def _grouped(
    engine: Engine, keys: Mapping[int, Key], figures: str, with_value: bool = False
) -> list[str]:
    """Selects with a row for each part, bucket and value of the part's key, nulls aside."""
    together = [keys] if engine.grouping_sets and keys else [{p: k} for p, k in keys.items()]
    return [_select(some, figures, with_value) for some in together]


def _select(keys: Mapping[int, Key], figures: str, with_value: bool) -> str:
    names = {part: _aliases(part, key) for part, key in keys.items()}
    named = [f"{s} AS {n}" for part in keys for s, n in zip(keys[part], names[part], strict=True)]
    carried = f"{ROWS}.*" if with_value else "observer_bucket"
    rows = f"(SELECT {carried}, {', '.join(named)} FROM {ROWS}) observer_keyed"
    whole = {part: " AND ".join(f"{n} IS NOT NULL" for n in names[part]) for part in keys}
    sets = [", ".join([*names[part], "observer_bucket"]) for part in keys]
    if len(keys) == 1:
        ((part, (value, *_)),) = names.items()
        number, rest = str(part), f"WHERE {whole[part]} GROUP BY {sets[0]}"
    else:
        # The columns of the other sets are null, so a row's own is the one that is not.
        number = f"CASE {' '.join(f'WHEN {test} THEN {part}' for part, test in whole.items())} END"
        value = f"COALESCE({', '.join(aliases[0] for aliases in names.values())})"
        listed = ", ".join(f"({columns})" for columns in sets)
        rest = f"GROUP BY GROUPING SETS ({listed}) HAVING {' OR '.join(whole.values())}"
    shown = f"{value} AS observer_value, " if with_value else ""
    return f"SELECT {number} AS observer_part, observer_bucket, {shown}{figures} FROM {rows} {rest}"


def _aliases(part: int, key: Key) -> list[str]:
    return [f"observer_key{part}_{i}" for i in range(len(key))]


def _union(selects: Sequence[str]) -> str:
    return "(\n  " + "\n  UNION ALL ".join(selects) + "\n)"
