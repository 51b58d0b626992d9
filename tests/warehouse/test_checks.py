"""Every kind of check, on every live engine: the fault is found, and its `query` shows it."""

import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from observer.config.settings import Settings
from observer.cycle.run import run_cycle
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime
from tests.warehouse.sites import on

FIRST, DAYS, A_DAY = datetime(2025, 3, 1), 24, 240
COLUMNS = {
    "id": "int",
    "created_at": "naive",
    "country": "text",
    "amount": "float",
    "buyer_id": "int",
    "product_id": "int",
    "doc": "text",
}
TONIGHT = range(DAYS * A_DAY, (DAYS + 1) * A_DAY)
NEW = f"id >= {TONIGHT.start}"
SOME, SOME_IDS = f"{NEW} AND id % 4 = 0", list(TONIGHT[::4])
DUTCH_IDS = [each for each in TONIGHT if each % 5 == 0]


class Fault(NamedTuple):
    words: str
    column: str = "id"  # gets `value` where `damaged` holds
    value: str = "id"
    damaged: str = SOME
    lost: str = "id < 0"
    ids: list | None = None  # that the query returns
    count: int | None = None  # or else, the least count that it shows


FAULTS = {
    "stale": Fault("no new rows", lost=NEW, count=0),
    "volume": Fault("rows in a day", lost=f"{NEW} AND id % 3 > 0", count=80),
    "nulls": Fault("25% null", "buyer_id", "NULL", ids=SOME_IDS),
    "negatives": Fault("25% negative", "amount", "-amount", ids=SOME_IDS),
    "scale": Fault("usual size", "amount", "100 * amount", NEW, ids=list(TONIGHT)),
    "segment": Fault("no rows have country = 'NL'", lost=f"{NEW} AND country = 'NL'", count=0),
    "within": Fault(
        "null where country = 'NL'", "buyer_id", "NULL", f"{NEW} AND country = 'NL'", ids=DUTCH_IDS
    ),
    "hours": Fault(
        "no rows from 10:00 to 12:00",
        lost=f"id >= {TONIGHT[100]} AND id < {TONIGHT[120]}",
        count=0,
    ),
    "repeats": Fault(
        "repeat the key id", "id", "id + 1", ids=sorted(2 * [each + 1 for each in SOME_IDS])
    ),
    "field": Fault("field tip: 25% null", "doc", "'{}'", ids=SOME_IDS),
    "frozen": Fault("one and the same value", "buyer_id", "5000", ids=SOME_IDS),
    "undated": Fault("have no date", "created_at", "NULL", ids=SOME_IDS),
    "history": Fault("older rows have vanished", lost="id >= 2400 AND id < 2640", count=0),
    "orphans": Fault("match no", "product_id", "product_id + 150", ids=SOME_IDS),
    "copied": Fault(""),
}
MODEL_COLUMNS = {"id": "int", "created_at": "naive"}
MODELS = {
    "joined": "SELECT o.id, o.created_at FROM {orphans} o JOIN {products} p ON p.id = o.product_id",
    "ratio": "SELECT id, created_at FROM {copied}",
}
RATIO = Fault("fewer than the 240 to expect", lost=f"{NEW} AND id % 10 = 1", count=216)


def rows():
    dice = random.Random(1)
    for number in range(TONIGHT.stop):
        yield (
            number,
            FIRST + number * timedelta(days=1) / A_DAY,
            ["NL", "DE", "DE", "US", "US"][number % 5],
            dice.randint(500, 5000) / 100,
            dice.randrange(1000),
            dice.randrange(150),
            json.dumps({"tip": dice.randint(1, 90)}),
        )


def damaged(site, fault):
    value = f"CASE WHEN {fault.damaged} THEN {fault.value} ELSE {fault.column} END"
    columns = (f"{value} AS {name}" if name == fault.column else name for name in COLUMNS)
    return f"SELECT {', '.join(columns)} FROM {site.path('base')} WHERE NOT ({fault.lost})"


def build(site, selects):
    for name, select in selects.items():
        site.execute(f"DROP TABLE IF EXISTS {site.path(name)}")
        site.create(COLUMNS if name in FAULTS else MODEL_COLUMNS, name=name)
        site.execute(f"INSERT INTO {site.path(name)} {select}")


@on("duckdb", "sqlite", "postgres", "mysql", "trino")
def test_each_fault_is_one_incident_whose_query_shows_it(site, tmp_path):
    site.create(COLUMNS, list(rows()), name="base")
    site.create({"id": "int"}, [(each,) for each in range(150)], name="products")
    paths = {name: site.path(name) for name in (*FAULTS, "products")}
    models = {name: select.format(**paths) for name, select in MODELS.items()}
    script = (f"CREATE TABLE {site.path(name)} AS {select};" for name, select in models.items())
    (tmp_path / "models.sql").write_text("\n".join(script))
    names = [f"{site.schema}.{name}" for name in (*FAULTS, *MODELS)]
    settings = {
        "connections": {"wh": {"url": site.url}},
        "lineage": [{"type": "sql", "path": "models.sql"}],
        "tables": names,
    }

    def check(day):
        now = FIRST.replace(tzinfo=UTC) + timedelta(days=day, hours=6)
        with closing(Runtime(Settings.model_validate(settings, context={"folder": tmp_path}))) as r:
            run_cycle(r, now)
            report = incidents_report(r)
        assert report["errors"] == []
        return [incident["root_cause"] for incident in report["incidents"]]

    build(site, dict.fromkeys(FAULTS, damaged(site, Fault("", lost=NEW))) | models)
    assert check(DAYS) == []
    models["ratio"] += f" WHERE NOT ({RATIO.lost})"
    build(site, {name: damaged(site, fault) for name, fault in FAULTS.items()} | models)
    roots = check(DAYS + 1)

    expected = {name: fault for name, fault in FAULTS.items() if fault.words} | {"ratio": RATIO}
    assert sorted(root["asset"].rpartition(".")[2] for root in roots) == sorted(expected)
    for root in roots:
        fault, shown = expected[root["asset"].rpartition(".")[2]], site.paste(root["query"])
        assert fault.words in root["summary"]
        if fault.ids:
            assert sorted(row[0] for row in shown) == fault.ids, root
        else:
            assert min(row[1] for row in shown) == fault.count < max(row[1] for row in shown), root
