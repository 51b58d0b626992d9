import pytest

from observer.lineage.sql import sql_diff

PLAIN = "SELECT a, b FROM s WHERE b > 0"
STEPS = "WITH c AS (SELECT k, b > {} AS late FROM s) SELECT k, late::INT + 1 AS score FROM c"
KEPT = "WITH c AS (SELECT k, b > {} AS late FROM s) SELECT k FROM c WHERE late"
PIVOTED = "SELECT * FROM (SELECT k, b FROM s) PIVOT (count(*) FOR b IN ('{}'))"
GROUPED = "SELECT b // {} AS band, count(*) AS n FROM s GROUP BY band"


@pytest.mark.parametrize(
    ("old", "new", "rows", "columns"),
    [
        (PLAIN, PLAIN.replace("> 0", "> 1"), True, ""),
        (PLAIN, PLAIN.replace("FROM s", "FROM u"), True, ""),
        (PLAIN, PLAIN.replace("a, b", "a, -b AS b"), False, "b"),
        (PLAIN, f"SELECT * FROM ({PLAIN})", False, ""),
        (PLAIN, f"WITH final AS ({PLAIN}) SELECT * FROM final", False, ""),
        (PLAIN, f"SELECT DISTINCT * FROM ({PLAIN})", True, ""),
        (PLAIN, f"SELECT * FROM ({PLAIN}) WHERE a = 1", True, ""),
        (PLAIN, f"SELECT * REPLACE (-a AS a) FROM ({PLAIN})", False, "a"),
        (f"{PLAIN} UNION ALL {PLAIN}", f"{PLAIN} UNION {PLAIN}", True, ""),
        (PIVOTED.format("x"), PIVOTED.format("y"), True, ""),
        (STEPS.format(30), STEPS.format(3), False, "late score"),
        (KEPT.format(30), KEPT.format(3), True, "late"),
        (GROUPED.format(10), GROUPED.format(5), True, "band"),
    ],
)
def test_what_an_edit_touches(old, new, rows, columns):
    diff = sql_diff(old, new, "duckdb")
    assert (diff.rows, diff.columns) == (rows, frozenset(columns.split()))
