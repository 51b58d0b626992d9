"""What each catalog prints of its routines is SQL that lineage can follow."""

from observer.lineage.sql import derive, parse_script
from tests.warehouse.sites import on

FUNCTIONS = {
    "postgres": "CREATE FUNCTION {f}(k bigint) RETURNS bigint LANGUAGE sql AS '{query}'",
    "duckdb": "CREATE MACRO {f}(k) AS ({query})",
    "mysql": "CREATE FUNCTION {f}(k bigint) RETURNS bigint READS SQL DATA RETURN ({query})",
}


def edges(site, sql, texts=()):
    script = parse_script(sql, site.dialect)
    found = derive(script, columns_of=lambda _: None, target="out", definitions_of=lambda _: texts)
    assert found.problems == ()
    return {
        f"{read.source}.{edge.source} > {each.target}.{edge.target}".replace(f"{site.schema}.", "")
        for each in found.derivations
        for read in each.inputs
        for edge in read.columns
        if edge.role.carries_value
    }


def definitions(site):
    return [each.text for each in site.warehouse.definitions() if each.schema == site.schema]


@on(*FUNCTIONS)
def test_a_function_that_reads_a_table(site):
    site.create({"c": "int", "v": "int"})
    site.execute(
        FUNCTIONS[site.kind].format(
            f=site.path("rate"), query=f"SELECT v FROM {site.path('t')} WHERE c = k"
        )
    )
    assert edges(site, "SELECT rate(1) AS x", definitions(site)) == {"t.v > out.x"}


@on("clickhouse")
def test_a_dictionary_and_the_target_of_a_materialized_view(site):
    site.create({"c": "int", "v": "int"})
    site.create({"w": "int", "d": "int"}, name="fed")
    site.execute(
        f"CREATE MATERIALIZED VIEW {site.path('mv')} TO {site.path('fed')}"
        f" AS SELECT c AS d, v AS w FROM {site.path('t')}",
        f"CREATE DICTIONARY {site.path('rates')} (c UInt64, v Int64) PRIMARY KEY c"
        f" SOURCE(CLICKHOUSE(DB '{site.schema}' TABLE 't')) LAYOUT(FLAT()) LIFETIME(0)",
    )
    found = edges(site, ";".join(definitions(site)))
    assert found == {"t.c > fed.d", "t.v > fed.w", "t.c > rates.c", "t.v > rates.v"}
