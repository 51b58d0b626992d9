"""Generated SQL: whose lineage is known from how it was built, and mangled."""

import re
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from observer.lineage.parts import is_address
from observer.lineage.sql import (
    derive,
    extract_lineage,
    parse_script,
    same_sql,
    schema_changes,
    sql_diff,
    strip_literals,
)
from observer.lineage.sql.dialects import rules_for
from observer.lineage.sql.read.forms.locations import AT_RUN_TIME
from observer.lineage.sql.read.lexer import tokens_of
from observer.model.errors import InputError
from tests.lineage.sql.test_cases import cases

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
SCHEMA = {table: ["a", "b", "c"] for table in ("s", "u", "v")}
DIALECTS = st.sampled_from([None, "postgres", "snowflake", "duckdb", "bigquery", "tsql", "spark"])
CASES = st.sampled_from([case.values[:3] for case in cases()])
OF_CODE_IN_A_LITERAL = {"what DO runs cannot be seen", AT_RUN_TIME}
COLUMN = st.sampled_from("abc")


class Built(NamedTuple):
    """A query with the columns a, b and c."""

    sql: str
    values: dict  # output -> source columns
    keys: frozenset  # source columns that decide the rows


def table(name):
    return Built(f"SELECT a, b, c FROM {name}", {c: {f"{name}.{c}"} for c in "abc"}, frozenset())


@st.composite
def grown(draw, queries):
    one, two, x, y = draw(queries), draw(queries), draw(COLUMN), draw(COLUMN)
    left, right, both = one.values, two.values, one.keys | two.keys
    options = [
        Built(f"WITH q AS ({one.sql}) SELECT * FROM q", left, one.keys),
        Built(
            f"SELECT q.{x} + q.{y} AS a, q.c AS b, 'text' AS c FROM ({one.sql}) q WHERE q.a > 7",
            {"a": left[x] | left[y], "b": left["c"], "c": set()},
            one.keys | left["a"],
        ),
        Built(
            f"SELECT l.a, r.b, l.c FROM ({one.sql}) l LEFT JOIN ({two.sql}) r ON l.{x} = r.{y}",
            {**left, "b": right["b"]},
            both | left[x] | right[y],
        ),
        Built(
            f"SELECT * FROM ({one.sql}) l UNION ALL SELECT c, a, b FROM ({two.sql}) r",
            {to: left[to] | right[source] for to, source in zip("abc", "cab", strict=True)},
            both,
        ),
        Built(
            f"SELECT q.{x} AS a, sum(q.{y}) AS b, count(*) AS c FROM ({one.sql}) q GROUP BY 1",
            {"a": left[x], "b": left[y], "c": set()},
            one.keys | left[x],
        ),
        Built(
            f"SELECT * FROM ({one.sql}) l WHERE {x} NOT IN (SELECT {y} FROM ({two.sql}) r)",
            left,
            both | left[x] | right[y],
        ),
    ]
    return draw(st.sampled_from(options))


QUERIES = st.recursive(st.sampled_from("suv").map(table), grown, max_leaves=8)


@SEEDED
@given(QUERIES, DIALECTS, st.sampled_from([None, SCHEMA]))
def test_a_query_has_the_lineage_that_it_was_built_with(built, dialect, schema):
    sql = f"CREATE VIEW t AS {built.sql}"
    found = extract_lineage(sql, dialect, schema)

    assert found.columns == {(s, f"t.{c}") for c, sources in built.values.items() for s in sources}
    assert found.indirect == {(source, "t") for source in built.keys}
    assert not found.partial
    assert extract_lineage(strip_literals(sql, dialect), dialect, schema) == found


@SEEDED
@given(QUERIES, DIALECTS, st.sampled_from(["\r\n", "\t", " /* ; ' */ ", " -- ; '\n"]))
def test_formatting_changes_nothing(built, dialect, space):
    sql = f"CREATE VIEW t AS {built.sql}"
    other = sql.lower().replace(" ", space)

    assert extract_lineage(other, dialect) == extract_lineage(sql, dialect)
    assert same_sql(sql, other, dialect)
    assert sql_diff(sql, other, dialect).changes == ()


def survives(sql, dialect, schema):
    found = derive(parse_script(sql, dialect), columns_of=schema.get, target="out")
    for derivation in found.derivations:
        assert derivation.unresolved or all(
            is_address(read.source) for read in derivation.inputs if read.partial
        )
        assert (
            not derivation.unresolved
            or (derivation.line, derivation.unresolved, False) in found.problems
        )
    assert all(1 <= problem.line <= sql.count("\n") + 1 for problem in found.problems)
    assert bool(sql_diff("", sql, dialect, literals=False).changes) <= (
        not same_sql("", sql, dialect)
    )
    strip_literals(sql, dialect)
    try:
        schema_changes(sql, dialect)
    except InputError:
        assert found.problems


@settings(SEEDED, max_examples=600)
@given(CASES, st.data())
def test_mangled_sql_is_reported_and_never_raises(case, data):
    sql, dialect, schema = case
    words = [token.text for token in tokens_of(sql, rules_for(dialect))]
    place = st.integers(0, len(words) - 1)
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(place)] = data.draw(st.sampled_from(["", "", *words]))
    survives(" ".join(words), dialect, schema)


@SEEDED
@given(st.text() | st.text("'\"`[]()$;-/*\\\n .a1"), DIALECTS)
def test_any_text_is_reported_and_never_raises(text, dialect):
    survives(text, dialect, {})


def test_every_case_still_parses_without_its_literals():
    for sql, dialect, _ in (case.values[:3] for case in cases()):
        if "EXECUTE IMMEDIATE" in sql:  # all of its code is one literal
            assert strip_literals(sql, dialect) == "EXECUTE IMMEDIATE ?"
        elif not any(statement.error for statement in parse_script(sql, dialect).statements):
            stripped = strip_literals(sql, dialect)
            errors = {s.error for s in parse_script(stripped, dialect).statements if s.error}
            assert errors <= OF_CODE_IN_A_LITERAL, stripped


def own_names(tree):
    """Those that a statement gives: to its items of FROM, and to what it creates."""
    aliases = (name for alias in tree.find_all(exp.TableAlias) for name in (alias, *alias.columns))
    created = [tree.this.find(exp.Table)] if isinstance(tree, exp.Create) else []
    return {each.name.lower() for each in (*aliases, *created)}


def spelt_in(name, sql):
    """An address is normalised, and a decorator or default schema may differ."""
    words = re.findall(r"\w+", name.rpartition("://")[2] if is_address(name) else name)
    return all(word.lower() in sql.lower() for word in words if word not in ("dbo", "public"))


@pytest.mark.parametrize(
    ("sql", "dialect", "schema"), [c.values[:3] for c in cases()], ids=[c.id for c in cases()]
)
def test_no_read_goes_missing_and_no_table_is_invented(sql, dialect, schema):
    script = parse_script(sql, dialect)
    found = derive(script, columns_of=schema.get, target="out")
    made = (*found.derivations, *found.temporary)
    inputs = [*found.reads, *(read for each in made for read in each.inputs)]
    seen = {read.source.lower() for read in inputs} | {each.target.lower() for each in made}
    listed = {problem.line for problem in found.problems}
    stands_for = {each.alias.name[-1] for each in script.statements if each.alias}
    bridged = {name[-1] for each in script.statements if each.temporary for name in each.writes}

    for statement in script.statements:
        rows = statement.routine and statement.routine.trigger
        others = {name.lower() for name in (*stands_for, *bridged, *(rows.aliases if rows else ()))}
        others |= own_names(statement.tree) if statement.tree else set()
        for name in statement.reads if statement.line not in listed else ():
            last = name[-1].lower()
            is_table = not {last, name[0].lower()} & others and not last.startswith(
                ("@", "stage://")
            )
            assert not is_table or any(each.endswith(last) for each in seen), statement.sql
    code = re.sub(r"(?m)^--.*", "", sql)
    assert [each.target for each in made if not spelt_in(each.target, f"{code} out")] == []
