"""Runs the pairs of SQL and expected lineage in cases/. The expectations are model-labelled.

-- case: a title
-- dialects: duckdb postgres      (default: the common ones; `none` for no dialect)
-- schema: s(a, b) u(k)
SELECT ...                        (a bare SELECT builds the table `out`)
--> out.a <- s.a s.b:aggregate    (every edge into a column; the role is `value` unless given)
--> out <- s.k:join               (every edge that decides the rows)
--> out reads s:filtered u        (every input, with its flags; optional line)
--> out tallies a                 (optional line, as are `out columns a b` and `out names s.c`)
--> out unresolved s                    (every partial input)
--> out partial file:///a         (the same where that is not listed, as for the columns of a file)
--> listed what f reads           (the start of a reason, when all inputs that were found are whole)
"""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from observer.lineage.sql import derive, parse_script

COMMON = "none bigquery databricks duckdb mysql oracle postgres redshift snowflake trino tsql"
FLAGS = ("optional", "filtered", "negated", "unioned", "grouped")
OPTIONAL_LINES = {"reads", "tallies", "columns", "names"}


def cases():
    for path in sorted((Path(__file__).parent / "cases").glob("*.sql")):
        for block in path.read_text().split("-- case: ")[1:]:
            title, _, body = block.partition("\n")
            options = dict(re.findall(r"^-- (dialects|schema): (.*)", body, re.M))
            tables = re.findall(r"([\w.-]+)\((.*?)\)", options.get("schema", ""))
            schema = {table: columns.split(", ") for table, columns in tables}
            lines = [line.split() for line in re.findall(r"^--> (.*)", body, re.M)]
            expected = {(s, verb): words for s, verb, *words in lines if s != "listed"}
            expected["", "listed"] = [" ".join(line[1:]) for line in lines if line[0] == "listed"]
            for dialect in options.get("dialects", COMMON).split():
                name = f"{path.stem}: {title} [{dialect}]"
                yield pytest.param(body, dialect.replace("none", ""), schema, expected, id=name)


def described(derivations):
    lines = defaultdict(list)
    for found in derivations:
        target = found.target
        lines[target, "columns"] += found.columns
        lines[target, "tallies"] += found.tallies
        for read in found.inputs:
            flags = [flag for flag in FLAGS if getattr(read, flag)]
            lines[target, "reads"].append(":".join([read.source, *flags]))
            lines[target, "names"] += [f"{read.source}.{column}" for column in read.named]
            if read.partial:
                lines[target, "unresolved" if found.unresolved else "partial"].append(read.source)
            for source, column, role in read.columns:
                edge = f"{read.source}.{source}:{role}".removesuffix(":value")
                lines[f"{target}.{column}" if column else target, "<-"].append(edge)
    return lines


def comparable(lines):
    return {key: words if key[1] == "columns" else sorted(set(words)) for key, words in lines}


@pytest.mark.parametrize(("sql", "dialect", "schema", "expected"), list(cases()))
def test_case(sql, dialect, schema, expected):
    def tables_like(wildcard):
        return [table for table in schema if table.startswith(wildcard[:-1])]

    script = parse_script(sql, dialect)
    found = derive(script, columns_of=schema.get, target="out", tables_like=tables_like)

    lines = described(found.derivations).items()
    asked = [
        (key, words) for key, words in lines if key[1] not in OPTIONAL_LINES or key in expected
    ]
    edges = [(key, words) for key, words in expected.items() if key[1] != "listed"]
    assert comparable(asked) == comparable(edges), found.problems
    reasons = expected["", "listed"]
    for reason in reasons:
        assert any(problem.reason.startswith(reason) for problem in found.problems), found.problems
    is_listed = bool(reasons) or any(verb == "unresolved" for _, verb in expected)
    assert bool(found.problems) == is_listed, found.problems
