"""PostgreSQL records which columns each view depends on. We must find the very same."""

from pathlib import Path

import pytest
import sqlalchemy as sa

from observer.lineage.sql import derive, parse_script, strip_literals
from observer.warehouse.definitions import DEFINITIONS

TABLES, *VIEWS = (Path(__file__).parent / "postgres_views.sql").read_text().split("\n\n")
COLUMNS = """
    SELECT 'public.' || table_name, array_agg(column_name::text ORDER BY ordinal_position)
    FROM information_schema.columns WHERE table_schema = 'public' GROUP BY 1
"""
# Through the functions that the view calls, and from each partition up to its root.
DEPENDENCIES = """
    WITH RECURSIVE used(class, id, number) AS (
      SELECT 'pg_rewrite'::regclass::oid, oid, 0 FROM pg_rewrite WHERE ev_class = 'judged'::regclass
      UNION
      SELECT refclassid, refobjid, refobjsubid FROM used
      JOIN pg_depend ON (classid, objid) = (class, id) AND class <> 'pg_class'::regclass
    )
    SELECT 'public.' || root.relname, attribute.attname
    FROM used
    JOIN pg_class root ON root.oid = coalesce(pg_partition_root(id), id)
    LEFT JOIN pg_attribute attribute ON attrelid = id AND attnum = number
    WHERE class = 'pg_class'::regclass AND root.relname <> 'judged' AND root.relkind <> 'c'
"""


@pytest.fixture(scope="module")
def database(postgres_server):
    with postgres_server.database() as url:
        engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
        with engine.connect() as connection:
            driver = connection.connection.driver_connection
            driver.execute(TABLES)
            driver.commit()
            yield driver
        engine.dispose()


@pytest.mark.parametrize("view", VIEWS, ids=range(len(VIEWS)))
def test_source_columns_are_those_in_pg_depend(database, view):
    with database.transaction(force_rollback=True):
        database.execute(f"CREATE VIEW judged AS {view}")
        schema = dict(database.execute(COLUMNS).fetchall())
        recorded = set(database.execute(DEPENDENCIES).fetchall())
        [(printed,)] = database.execute("SELECT pg_get_viewdef('judged')").fetchall()
        catalog = database.execute(DEFINITIONS["postgres"]).fetchall()
    definitions = {
        name: [text if kind == "routine" else f"CREATE TABLE {name} PARTITION OF {text}"]
        for kind, _, name, text in catalog
    }
    outputs = tuple(schema.pop("public.judged"))

    for sql in (view, printed, strip_literals(view, "postgres")):
        script = parse_script(sql, "postgres")
        extraction = derive(
            script,
            columns_of=schema.get,
            default_schema="public",
            target="judged",
            definitions_of=lambda name: definitions.get(name, ()),
        )
        [found] = extraction.derivations
        columns = {
            (read.source, column)
            for read in found.inputs
            for column in {*read.named, *(edge.source for edge in read.columns)}
        }
        assert extraction.problems == (), sql
        assert columns == {(table, column) for table, column in recorded if column}, sql
        assert {read.source for read in found.inputs} == {table for table, _ in recorded}, sql
        assert found.columns == outputs, sql
