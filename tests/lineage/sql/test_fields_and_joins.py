import pytest

from observer.lineage.sql import derive, parse_script

SCHEMA = {"s": ["k", "j", "doc"], "u": ["k", "j", "v"], "w": ["k", "doc"]}

WAYS_TO_A_B = {
    "postgres": [
        "doc -> 'a' ->> 'b'",
        "doc #>> '{a,b}'",
        "doc #> ARRAY['a', 'b']",
        "doc['a']['b']",
        "((doc)::jsonb -> 'a'::text) ->> 'b'::text",
        "jsonb_extract_path_text(doc, 'a', 'b')",
        "jsonb_extract_path_text(doc, VARIADIC ARRAY['a'::text, 'b'::text])",
        "json_extract_path_text(doc, VARIADIC ARRAY['a'::text, 'b'::text])",
        "jsonb_path_query_first(doc, '$.a.b')",
        "((doc).A).b",
    ],
    "duckdb": [
        "doc ->> '$.a.b'",
        "doc ->> '/a/b'",
        "json_value(doc, '$.a.b')",
        "json_extract_string(doc, '$.a.b[0].c')",
        "struct_extract(doc.a, 'b')",
        "s.doc.a.b",
        "upper(doc['a'].b) || 'x'",
    ],
    "snowflake": [
        "doc:a.b::string",
        "parse_json(doc):a.b[0].c",
        "get(get(doc, 'a'), 'b')",
        "get_path(doc, 'a.b')",
        "doc['a']:b",
        "json_extract_path_text(doc, 'a.b')",
    ],
    "databricks": [
        "doc:a.b",
        "get_json_object(doc, '$.a.b')",
        "from_json(doc, 'a STRUCT<b: INT>').a.b",
        "variant_get(doc, '$.a.b', 'int')",
    ],
    "bigquery": ["JSON_VALUE(doc, '$.a.b')", "JSON_QUERY_ARRAY(doc.a, '$.b')", "doc.a.b"],
    "mysql": ["doc ->> '$.a.b'", "json_unquote(json_extract(doc, _utf8mb4'$.a.b'))"],
    "tsql": ["JSON_VALUE(doc, '$.a.b')", "JSON_QUERY(doc, N'lax $.a.b')"],
    "oracle": ["JSON_VALUE(doc, '$.a.b')"],
    "trino": ["json_value(doc, 'lax $.a.b')", "json_extract_scalar(json_parse(doc), '$.a.b')"],
    "clickhouse": ["JSONExtractInt(doc, 'a', 'b')", "JSONExtract(doc, 'a', 'b', 'Int8')"],
    "redshift": ["json_extract_path_text(doc, 'a', 'b', true)", "s.doc.a.b"],
    "sqlite": ["json_extract(doc, '$.a.b')", "doc -> 'a' ->> 'b'"],
}


def inputs(sql, dialect, schema=SCHEMA):
    found = derive(parse_script(sql, dialect), columns_of=schema.get, target="out")
    return found.derivations[-1].inputs


def fields(sql, dialect="duckdb", schema=SCHEMA):
    reads = inputs(sql, dialect, schema)
    assert all(edge in read.columns for read in reads for edge, _ in read.fields)
    return {
        f"{edge.target or edge.role}<{read.source}.{edge.source}:{field}"
        for read in reads
        for edge, field in read.fields
    }


@pytest.mark.parametrize("schema", [SCHEMA, {}])
@pytest.mark.parametrize(
    ("dialect", "way"), [(dialect, way) for dialect, ways in WAYS_TO_A_B.items() for way in ways]
)
def test_every_way_to_name_a_field(dialect, way, schema):
    assert fields(f"SELECT {way} AS x FROM s", dialect, schema) == {"x<s.doc:a.b"}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("WITH c AS (SELECT doc::JSON->'a' AS d FROM s) SELECT d->>'b' AS x FROM c", "x<s.doc:a.b"),
        ("SELECT b AS x FROM (SELECT doc.* FROM s)", "x<s.doc:b"),
        ("SELECT d.y.b AS x FROM (SELECT {'y': doc, 'z': k} AS d FROM s)", "x<s.doc:b"),
        (
            "SELECT doc.a AS x FROM (SELECT doc FROM s UNION ALL SELECT doc FROM w)",
            "x<s.doc:a x<w.doc:a",
        ),
        ("SELECT coalesce(doc.a, doc.b) AS x FROM s", "x<s.doc:a x<s.doc:b"),
        ("SELECT doc, sum(doc.n) AS x FROM s WHERE doc.a = 1", "x<s.doc:n filter<s.doc:a"),
        ("""SELECT doc ->> '$."a.b".c' AS x FROM s""", 'x<s.doc:"a.b".c'),
        ("CREATE TEMP TABLE t AS SELECT doc.a FROM s; SELECT a.b AS x FROM t", "x<s.doc:a.b"),
        ("SELECT e.b AS x FROM s, unnest(doc.a) AS t(e)", "x<s.doc:a"),
        ("SELECT (doc -> 'a' -> j) ->> 'b' AS x FROM s", "x<s.doc:a"),
        ("SELECT doc.a || doc AS x FROM s", ""),
        ("SELECT doc ->> j AS x FROM s", ""),
        ("SELECT doc[1].a AS x FROM s", ""),
        ("SELECT json_extract(doc, '$..a') AS x FROM s", ""),
        ("SELECT json_extract(doc, ['$.a', '$.b']) AS x FROM s", ""),
        ("SELECT d ->> 'a' AS x FROM (SELECT json_object('a', doc) AS d FROM s)", ""),
    ],
)
def test_fields_are_followed_as_far_as_they_are_sure(sql, expected):
    assert fields(sql) == set(expected.split())


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("duckdb", "s JOIN u ON s.k = u.j AND u.v > 0", "s.k=u.j"),
        ("duckdb", "s LEFT JOIN u ON (u.k = s.k AND s.j = u.j)", "s.k=u.k s.j=u.j"),
        ("duckdb", "s FULL JOIN u USING (k)", "s.k=u.k"),
        ("duckdb", "s NATURAL JOIN u", "s.k=u.k s.j=u.j"),
        ("duckdb", "s JOIN u USING (k) JOIN w USING (k)", "s.k=u.k s.k=w.k u.k=w.k"),
        ("duckdb", "s, u WHERE s.k = v", "s.k=u.v"),
        ("duckdb", "(SELECT k AS id FROM s) a JOIN (SELECT * FROM u) b ON id = b.k", "s.k=u.k"),
        ("postgres", "s JOIN u ON (s.k, s.j) = (u.k, u.j)", "s.k=u.k s.j=u.j"),
        ("postgres", "s JOIN u ON (((s.k)::text = (u.k)::text))", "s.k=u.k"),
        ("mysql", "s JOIN u ON s.k <=> u.k", "s.k=u.k"),
        ("oracle", "s, u WHERE s.k = u.k (+)", "s.k=u.k"),
        ("tsql", "s WHERE EXISTS (SELECT 1 FROM u WHERE u.k = s.k)", "s.k=u.k"),
        ("duckdb", "s JOIN u ON s.k = u.k OR s.j = u.j", ""),
        ("duckdb", "s JOIN u ON s.k < u.k AND lower(s.j) = u.j AND s.doc.a = u.v", ""),
        ("duckdb", "(SELECT k + 1 AS k FROM s) a JOIN u USING (k)", ""),
        ("duckdb", "(SELECT max(k) AS k FROM s) a JOIN u USING (k)", ""),
        ("duckdb", "s WHERE k = j", ""),
    ],
)
def test_the_columns_that_joins_equate(dialect, sql, expected):
    found = {
        (f"{read.source}.{column}", f"{other}.{partner}")
        for read in inputs(f"WITH c AS (SELECT 1 AS x FROM {sql}) SELECT x FROM c", dialect)
        for column, other, partner in read.joins
    }
    pairs = {tuple(pair.split("=")) for pair in expected.split()}
    assert found == pairs | {pair[::-1] for pair in pairs}
