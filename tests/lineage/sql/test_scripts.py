"""What callers see besides the edges: names, lines, problems and limits."""

import pytest
from sqlglot.dialects import DIALECT_MODULE_NAMES

import observer
from observer.lineage.sql import derive, parse_script
from observer.lineage.sql.read.parse import MAX_NESTING, MAX_STATEMENT_CHARACTERS
from observer.lineage.sql.read.script import MAX_SCRIPT_CHARACTERS
from observer.model.errors import InputError
from observer.model.lineage import ColumnEdge, Role


def run(sql, dialect="postgres", schema=None, **options):
    return derive(parse_script(sql, dialect), columns_of=(schema or {}).get, **options)


def test_extract_lineage_gives_plain_pairs():
    found = observer.extract_lineage(
        "CREATE TABLE t AS SELECT * FROM src WHERE b > 0",
        dialect="snowflake",
        schema={"S.SRC": ["A", "B"]},
        default_schema="s",
        default_catalog="c",
    )
    assert found.tables == {("c.s.src", "c.s.t")}
    assert found.columns == {("c.s.src.A", "c.s.t.A"), ("c.s.src.B", "c.s.t.B")}
    assert found.indirect == {("c.s.src.B", "c.s.t")}
    assert not found.partial


def test_a_name_that_fits_two_schemas_is_not_guessed():
    found = observer.extract_lineage(
        "INSERT INTO t SELECT * FROM s", schema={"one.s": ["a"], "two.s": ["b"]}
    )
    assert found.tables == {("s", "t")}
    assert found.columns == set()
    assert found.partial == ("line 1: the columns of s are not known, so * cannot be expanded",)


@pytest.mark.parametrize("dialect", sorted(set(DIALECT_MODULE_NAMES) - {"dax", "prql"}))
def test_every_dialect_of_sql(dialect):
    found = observer.extract_lineage("INSERT INTO t (p) SELECT a FROM s WHERE b = 1", dialect)
    assert found.columns == {("s.a", "t.p")}


def test_an_unknown_dialect_is_refused():
    with pytest.raises(InputError, match=r"'postgress'.*postgres"):
        parse_script("SELECT 1", "postgress")


def test_reads_and_writes_leave_out_ctes_and_temporary_tables():
    script = parse_script(
        """CREATE TEMP TABLE w AS WITH s AS (SELECT * FROM s), x AS (SELECT * FROM s) TABLE x;
        CREATE TABLE d.scratch AS SELECT * FROM w JOIN "a.b".u USING (k);
        INSERT INTO d.t SELECT * FROM d.scratch;
        DROP TABLE d.scratch;
        INSERT INTO d.broken SELECT FROM d.v WHERE""",
        "postgres",
    )
    assert script.reads == ("s", '"a.b".u', "d.v")
    assert script.writes == ("d.t", "d.broken")


def test_statements_carry_their_text_and_line():
    found = run(
        "\ufeff-- head\r\nCREATE TEMP TABLE w AS SELECT a FROM s;\r\n\r\n"
        "INSERT INTO t\r\nSELECT a FROM w;\r\nwhat is this;\r\nCALL load();\r\n"
        "CREATE VIEW v AS SELECT b FROM u"
    )
    assert [(d.line, d.sql) for d in found.derivations] == [
        (4, "CREATE TEMP TABLE w AS SELECT a FROM s;\nINSERT INTO t\r\nSELECT a FROM w"),
        (8, "CREATE VIEW v AS SELECT b FROM u"),
    ]
    assert [problem.line for problem in found.problems] == [6, 7]


def test_a_plain_select_is_a_read():
    found = run("SELECT a FROM s WHERE b = 1")
    [read] = found.reads
    assert read.columns == {ColumnEdge("a", None, Role.VALUE), ColumnEdge("b", None, Role.FILTER)}
    assert found.derivations == ()


def test_only_the_last_select_builds_the_target():
    found = run("SELECT a FROM s; SELECT b FROM u", target="d.t", default_schema="d")
    assert [read.source for read in found.reads] == ["d.s"]
    assert [(d.target, d.inputs[0].source) for d in found.derivations] == [("d.t", "d.u")]


def test_a_temporary_table_that_nothing_reads_is_kept_apart():
    found = run("CREATE TEMP TABLE w AS SELECT a FROM s")
    assert found.derivations == ()
    assert [(left.target, left.columns) for left in found.temporary] == [("w", ("a",))]


def test_a_temporary_table_that_does_not_parse_is_still_a_problem():
    [problem] = run("CREATE TEMP TABLE w AS SELECT a FROM s WHERE").problems
    assert "does not parse" in problem.reason


def test_matching_the_target_is_no_loop_but_reading_its_values_is():
    sql = "UPDATE t SET p = {} FROM s WHERE s.k = t.k"
    assert observer.extract_lineage(sql.format("s.a")).tables == {("s", "t")}
    assert observer.extract_lineage(sql.format("t.q")).tables == {("s", "t"), ("t", "t")}


def test_a_template_is_named_as_the_reason():
    found = run("SELECT a FROM {{ ref('s') }} JOIN u USING (k)", target="t")
    assert "template" in found.problems[0].reason
    assert [read.source for read in found.derivations[0].inputs] == ["u"]


def test_the_parser_logs_nothing(caplog):
    run("CREATE TABLE t ODDLY ('secret') AS SELECT a FROM s")
    assert caplog.records == []


def nested(depth):
    return "SELECT a FROM (" * depth + "SELECT a FROM s" + ") x" * depth


DOUBLING = ", ".join(f"c{n + 1} AS (SELECT * FROM c{n} x, c{n} y)" for n in range(40))


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (nested(MAX_NESTING + 1), "nested more than 100 levels"),
        ("SELECT " + "NOT " * 5000 + "a FROM s", "nested more than 100 levels"),
        ("SELECT " + "date(" * 60 + "a" + ")" * 60 + " FROM s", "nested too deeply"),
        ("SELECT " + "ARRAY[" * 60 + "a" + "]" * 60 + " FROM s", "nested too deeply"),
        (f"SELECT '{'x' * MAX_STATEMENT_CHARACTERS}' FROM s", "over 2,000,000 characters"),
        (f"WITH c0 AS (SELECT a FROM s), {DOUBLING} SELECT * FROM c40", "over 20,000 columns"),
    ],
    ids=["subqueries", "prefixes", "backtracking", "constructors", "length", "width"],
)
def test_past_a_limit_a_statement_keeps_its_tables_and_the_rest_goes_on(sql, reason):
    first, second = run(f"CREATE TABLE t AS {sql}; INSERT INTO v SELECT b FROM u").derivations
    assert reason in first.unresolved
    assert [(read.source, read.partial) for read in first.inputs] == [("s", True)]
    assert second.unresolved is None


def test_an_oversized_script_is_refused():
    [problem] = run(" " * (MAX_SCRIPT_CHARACTERS + 1)).problems
    assert problem.reason == "the script has over 10,000,000 characters"


@pytest.mark.parametrize(
    "sql",
    [
        nested(MAX_NESTING),
        " UNION ALL ".join(["SELECT a FROM s"] * 1500),
        "SELECT a FROM s WHERE " + " OR ".join(f"a = {n}" for n in range(3000)),
        "SELECT s.a FROM s "
        + " ".join(f"JOIN s t{n} USING (k) CROSS JOIN s u{n}" for n in range(40)),
    ],
    ids=["nesting", "unions", "conditions", "joins"],
)
def test_large_generated_sql_is_within_the_limits(sql):
    assert observer.extract_lineage(f"CREATE TABLE t AS {sql}").columns == {("s.a", "t.a")}


@pytest.mark.parametrize(
    ("dialect", "unseen", "reason"),
    [
        ("postgres", "\\i other.sql", "included file"),
        ("snowflake", "CREATE PROCEDURE p() LANGUAGE python AS $$ from a import b $$;", "in SQL"),
        ("snowflake", "INSERT INTO IDENTIFIER($name) SELECT b FROM u;", "only known when it runs"),
        ("bigquery", "CREATE PROCEDURE p() BEGIN EXECUTE IMMEDIATE 'x'; END;", "cannot be seen"),
    ],
)
def test_what_cannot_be_seen_is_reported_and_hides_nothing_else(dialect, unseen, reason):
    found = observer.extract_lineage(f"{unseen}\nINSERT INTO t SELECT a FROM s", dialect)
    assert (found.tables, len(found.partial)) == ({("s", "t")}, 1)
    assert reason in found.partial[0]


def test_a_statement_in_a_quoted_body_has_its_own_text_and_line():
    sql = "CREATE PROCEDURE p() AS 'BEGIN\nINSERT INTO t SELECT a, ''x'' AS b FROM s;\nEND'"
    [found] = run(sql, "snowflake").derivations
    assert (found.line, found.sql) == (2, "INSERT INTO t SELECT a, ''x'' AS b FROM s")
