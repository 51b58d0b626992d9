import pytest

from observer.lineage.sql import schema_changes
from observer.model.errors import InputError


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (None, "DROP TABLE IF EXISTS d.t, d.u CASCADE", "drop d.t, drop d.u"),
        (None, "DROP MATERIALIZED VIEW v; DROP SCHEMA d CASCADE", "drop v, drop d.*"),
        (None, "ALTER SCHEMA d RENAME TO e", "rename d.*"),
        (None, "ALTER VIEW d.v RENAME TO w", "rename d.v"),
        (
            "postgres",
            "ALTER TABLE IF EXISTS ONLY d.t ADD n numeric(9, 2), DROP COLUMN IF EXISTS a, DROP b,"
            " ALTER c TYPE text USING c::text, ALTER COLUMN e SET DATA TYPE int, OWNER TO app",
            "drop d.t a, drop d.t b, retype d.t c, retype d.t e",
        ),
        ("postgres", "ALTER TABLE t RENAME a TO b", "rename t a"),
        ("postgres", 'ALTER TABLE "a.b".T RENAME COLUMN "Old" TO new', 'rename "a.b".t Old'),
        ("postgres", "ALTER TABLE d.t SET SCHEMA old", "rename d.t"),
        ("postgres", "ALTER TABLE t DROP key, DROP comment", "drop t key, drop t comment"),
        ("postgres", "ALTER TABLE t ALTER type TYPE int", "retype t type"),
        ("postgres", "SET search_path = d; ALTER TABLE t DROP a", "drop d.t a"),
        (
            "postgres",
            "DO $$ BEGIN IF EXISTS (SELECT 1) THEN ALTER TABLE t DROP a; END IF; END $$",
            "drop t a",
        ),
        (
            "mysql",
            "ALTER TABLE `t` CHANGE a b int, CHANGE c c bigint, MODIFY d text AFTER b,"
            " DROP INDEX i, DROP PRIMARY KEY, ALGORITHM=INPLACE",
            "rename t a, retype t c, retype t d",
        ),
        ("mysql", "USE d; RENAME TABLE t TO u, e.v TO e.w", "rename d.t, rename e.v"),
        ("tsql", "EXEC sp_rename 'dbo.t.a', 'b', 'COLUMN'", "rename dbo.t a"),
        ("tsql", "EXEC sys.sp_rename @newname = N'u', @objname = N'[dbo].[t]'", "rename dbo.t"),
        (
            "tsql",
            "ALTER TABLE t DROP COLUMN a, b\nGO\nALTER TABLE t ALTER COLUMN c int NOT NULL\n"
            "IF OBJECT_ID('u') IS NOT NULL DROP TABLE u",
            "drop t a, drop t b, retype t c, drop u",
        ),
        ("oracle", "ALTER TABLE t DROP (a, b)", "drop t a, drop t b"),
        ("oracle", "ALTER TABLE t MODIFY (a NUMBER(9, 2), b NOT NULL)", "retype t a"),
        ("snowflake", "ALTER TABLE t DROP COLUMN a, b", "drop t a, drop t b"),
        ("snowflake", "ALTER TABLE t ALTER a SET DATA TYPE int, b int", "retype t a, retype t b"),
        ("bigquery", "ALTER TABLE my-p.d.t DROP COLUMN a", "drop my-p.d.t a"),
        ("databricks", "ALTER TABLE t DROP COLUMNS (a, b.c)", "drop t a, retype t b"),
        ("clickhouse", "ALTER TABLE t ON CLUSTER c MODIFY COLUMN a UInt8", "retype t a"),
    ],
)
def test_changes(dialect, sql, expected):
    found = schema_changes(sql, dialect)
    assert ", ".join(f"{c.action} {c.table} {c.column or ''}".strip() for c in found) == expected


def test_harmless_statements_change_nothing():
    sql = """
        BEGIN;
        CREATE TABLE n (a int);
        CREATE UNIQUE INDEX CONCURRENTLY i ON t (a);
        CREATE FUNCTION f() RETURNS void AS $$ DROP TABLE t; $$ LANGUAGE sql;
        ALTER TABLE t ADD COLUMN b int, ALTER a SET NOT NULL, ALTER a DROP DEFAULT;
        ALTER TABLE t DROP CONSTRAINT c, ADD CONSTRAINT d CHECK (a > 0);
        ALTER TABLE t RENAME CONSTRAINT d TO e;
        DROP INDEX i; -- DROP TABLE t
        UPDATE t SET note = 'DROP TABLE t';
        COMMIT;
    """
    assert schema_changes(sql, "postgres") == []


def test_each_change_knows_its_line():
    sql = "-- why\r\n\r\nDROP TABLE t;\r\n/* a\r\nb */ ALTER TABLE u\r\n  DROP a;"
    assert [change.line for change in schema_changes(sql)] == [3, 5]


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE t DORP COLUMN a",
        "ALTER TABLE t ADD b int, DORP COLUMN a",
        "ALTER TABLE t DROP COLUMN",
        "ALTER TABLE t DROP COLUM a",
        "ALTER TABLE t",
        "ALTR TABLE t DROP a",
        "DROP TABEL t",
        "DROP TABLE {{ name }}",
        "DROP TYPE mood CASCADE",
        "DROP OWNED BY app",
        "EXECUTE IMMEDIATE 'DROP TABLE ' || name",
        "COMMENT ON TABLE t IS 'never closed",
    ],
)
def test_what_cannot_be_read_is_not_called_safe(statement):
    with pytest.raises(InputError, match="line 2: cannot tell what this changes"):
        schema_changes(f"DROP TABLE u;\n{statement}", "postgres")


def test_a_missing_semicolon_hides_nothing():
    sql = "ALTER TABLE t ADD b int\nDROP TABLE u;\nGRANT SELECT ON t TO app\nALTER TABLE v DROP a"
    assert [change.table for change in schema_changes(sql, "postgres")] == ["u", "v"]
