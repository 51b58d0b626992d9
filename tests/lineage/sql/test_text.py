import pytest

from observer.lineage.sql import extract_lineage, parse_script, same_sql, sql_diff, strip_literals


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT a FROM s WHERE b = 'secret' AND c = 4711 -- secret"),
        ("postgres", "SELECT $$secret$$, $x$ $$ secret $x$, E'\\' secret', 'it''s secret' FROM s"),
        ("postgres", "SELECT /* a /* secret */ secret */ a, 1.4711e3, .4711 FROM s"),
        ("postgres", "SELECT a ->> 'secret', DATE '4711-01-01', b + INTERVAL '4711 days' FROM s"),
        ("postgres", "SELECT 'ends in \\', 'secret' FROM s ORDER BY a + 4711, f(4711)"),
        ("mysql", "SELECT \"secret\", 'a\\' secret', 0x4711, x'4711' FROM s # secret"),
        ("bigquery", "SELECT '''a ' secret''', r\"secret\", b'secret' FROM `p.d.s`"),
        ("snowflake", "SELECT 'a\\' secret', $$secret$$ FROM s // secret"),
        ("tsql", "SELECT TOP 4711 N'secret', [it's] FROM s WHERE a = 'secret' AND b = $4711.50"),
        (None, "SELECT 'a\\' secret \\'b' FROM s"),
        (None, "SELECT 'ends in \\', 'secret' FROM s"),
        ("oracle", "SELECT q'[it's secret]' FROM s"),
        ("spark", 'SELECT 4711L, 4711.5BD, "secret" FROM s'),
        ("trino", "SELECT U&'secret', DECIMAL '4711' FROM s LIMIT 4711"),
    ],
)
def test_literals_and_comments_go_and_the_rest_still_parses(dialect, sql):
    stripped = strip_literals(sql, dialect)
    assert "secret" not in stripped
    assert "4711" not in stripped
    assert [s.error for s in parse_script(stripped, dialect).statements] == [None]
    assert strip_literals(stripped, dialect) == stripped


@pytest.mark.parametrize(
    "sql",
    [
        "SELEKT 'secret' FROM (",
        "SELECT a FROM s WHERE b = 'cut off; secret",
        "SELECT a /* secret",
        "SELECT $$secret",
        "ALTER ROLE app PASSWORD 'secret'",
        "CALL notify('secret')",
    ],
)
def test_literals_go_from_what_does_not_parse(sql):
    assert "secret" not in strip_literals(sql, "postgres")
    assert "secret" not in str(extract_lineage(sql, "postgres").partial)


def test_positions_and_sizes_are_not_literals():
    sql = "SELECT a::numeric(9, 2), t2.b FROM t2 GROUP BY 1, 2 ORDER BY 2 DESC LIMIT "
    assert strip_literals(sql + "7", "postgres") == sql + "?"


def test_the_parameters_of_pg_stat_statements_parse():
    sql = """INSERT INTO t (p, q) SELECT a + interval $1, extract($2 FROM b) FROM s
        WHERE c > date $3 AND d < timestamp with time zone $4 AND e IN ($5 /*, ... */) LIMIT $6"""
    found = extract_lineage(strip_literals(sql, "postgres"), "postgres")
    assert found.columns == {("s.a", "t.p"), ("s.b", "t.q")}
    assert found.indirect == {("s.c", "t"), ("s.d", "t"), ("s.e", "t")}


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("\ufeffselect\r\n\tA ,'x' -- why\r\nfrom s where b<>1;\n", True),
        ("SELECT a, 'X' FROM s WHERE b != 1", False),
        ("SELECT a, 'x' FROM s WHERE b != 2", False),
        ("SELECT \"A\", 'x' FROM s WHERE b != 1", False),
        ("SELECT a, 'x' FROM s -- WHERE b != 1", False),
    ],
)
def test_same_sql(other, same):
    sql = "SELECT a, 'x' FROM s WHERE b != 1"
    assert same_sql(sql, other) is same
    assert (changes(sql, other) == []) is same


BASE = "SELECT s.a, round(u.b, 2) AS b FROM s INNER JOIN u ON u.k = s.k"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (BASE.replace("INNER", "LEFT"), ["INNER JOIN → LEFT JOIN"]),
        (BASE + "\nWHERE channel = 'web'", ["+ WHERE channel = 'web'"]),
        (BASE + " AND d BETWEEN 1 AND 5", ["+ AND d BETWEEN 1 AND 5"]),
        (BASE.replace("u.b,", "u.b / 100,"), ["round(u.b, 2) AS b → round(u.b / 100, 2) AS b"]),
        (BASE.replace("s.a, ", ""), ["- s.a"]),
        (BASE.replace("s.a,", "s.a, s.c, s.d,"), ["+ s.c, s.d"]),
        (BASE.replace("SELECT", "SELECT DISTINCT"), ["SELECT → SELECT DISTINCT"]),
        (BASE + " LEFT JOIN v ON v.k = s.k", ["+ LEFT JOIN v ON v.k = s.k"]),
        (BASE.replace("JOIN u", "JOIN u2 u"), ["u → u2 u"]),
    ],
)
def test_diff(new, expected):
    assert changes(BASE, new) == expected


def test_a_diff_can_withhold_values():
    old = "SELECT a FROM s WHERE b = 'one'"
    assert changes(old, old.replace("one", "two"), literals=False) == [
        "a value changed in WHERE b = ?"
    ]
    assert changes(old, old + " AND c > 7", literals=False) == ["+ AND c > ?"]


def test_a_diff_stays_short_and_shows_the_place():
    call = "concat(" + ", ".join(f"part_{n}" for n in range(40)) + ")"
    [change] = changes(f"SELECT {call}", f"SELECT {call.replace('part_30', 'other')}")
    assert "part_30" in change
    assert "other" in change
    assert len(change) < 150

    old, new = (", ".join(f"{name}{n}" for n in range(30)) for name in "ab")
    assert changes(f"SELECT {old}", f"SELECT {new}")[3:] == ["and 27 more changes"]


def changes(old, new, **options):
    return list(sql_diff(old, new, **options).changes)
