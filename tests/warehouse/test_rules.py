"""Every kind of rule, and business metrics, on every live engine."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from observer.config.settings import Settings
from observer.cycle.preview import preview, try_stated
from observer.cycle.run import run_cycle
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime

FIRST, DAYS, A_DAY = datetime(2025, 3, 1), 4, 50
NOW = FIRST.replace(tzinfo=UTC) + timedelta(days=DAYS, hours=6)
COLUMNS = {
    "id": "int",
    "created_at": "naive",
    "sent_at": "naive",
    "status": "text",
    "amount": "decimal",
    "postcode": "text",
    "buyer": "int",
    "slot": "int",
    "paid": "bool",
}
ODD = "it's \\ {0} %s ?"
DAMAGE = {
    60: {"status": "Sent"},
    61: {"status": ""},
    62: {"status": None, "amount": None, "postcode": None, "buyer": None, "sent_at": None},
    63: {"status": ODD},
    110: {"amount": -0.01},
    111: {"amount": 100.01},
    112: {"amount": 100},
    120: {"postcode": "1234"},
    121: {"postcode": ""},
    160: {"buyer": 77},
    161: {"sent_at": FIRST},
    170: {"slot": 3},
    171: {"paid": False},
    180: {"created_at": None},
}
# Each with the ids that its query returns.
RULES = {
    "known": ({"column": "status", "values": ["placed", "sent", ODD]}, [60, 61]),
    "banned": ({"column": "status", "forbidden": [ODD]}, [63]),
    "sane": ({"column": "amount", "min": 0, "max": 100}, [110, 111]),
    "strict": ({"column": "amount", "below": 100, "where": "{id} > 111"}, [112]),
    "shape": ({"column": "postcode", "pattern": r"^\d{5}$"}, [120, 121]),
    "long": ({"column": "postcode", "min_length": 1, "max_length": 5}, [121]),
    "flag": ({"column": "paid", "values": [True]}, [171]),
    "late": ({"column": "sent_at", "above": "2025-03-01"}, [161]),
    "there": ({"column": "buyer", "required": True}, [62]),
    "dated": ({"column": "created_at", "required": True}, [180]),
    "parent": ({"column": "buyer", "references": "buyers.id"}, [160]),
    "pair": ({"column": ["buyer", "paid"], "references": ["buyers.id", "buyers.ok"]}, [160, 171]),
    "order": ({"condition": "{sent_at} >= {created_at}"}, [161]),
    "once": ({"unique": "slot"}, [3, 170]),
    "booked": ({"query": "SELECT {slot} FROM {{table}} GROUP BY {slot} HAVING count(*) > 1;"}, [3]),
}


def rows(damage):
    for number in range(DAYS * A_DAY):
        at = FIRST + number * timedelta(days=1) / A_DAY
        status = ("placed", "sent")[number % 2]
        whole = (number, at, at + timedelta(hours=1), status, 10, "12345", number % 7, number, True)
        yield tuple((dict(zip(COLUMNS, whole, strict=True)) | damage.get(number, {})).values())


def rule(site, name):
    quoted = {column: site.quote(column) for column in COLUMNS}
    keys = dict(RULES[name][0], name=name)
    return keys | {
        k: keys[k].format(**quoted) for k in keys.keys() & {"where", "condition", "query"}
    }


@pytest.fixture
def check(site, tmp_path):
    def run(name, *, now=NOW, others=None, **entry):
        table = {"name": f"wh:{site.schema}.{name}", "timestamp": "created_at", "monitors": []}
        connections = {"wh": {"url": site.url}, **(others or {})}
        settings = {"connections": connections, "tables": [table | entry]}
        with closing(Runtime(Settings.model_validate(settings, context={"folder": tmp_path}))) as r:
            refused = [*preview(r, now)[1], *try_stated(r, now)]
            run_cycle(r, now)
            report = incidents_report(r)
        found = [a for i in report["incidents"] for a in (i["root_cause"], *i["symptoms"])]
        errors = sorted(each["message"] for each in report["errors"])
        assert len(refused) == len(errors), (refused, errors)
        return found, errors

    return run


def test_each_rule_finds_exactly_its_bad_rows_at_the_first_check(site, check):
    site.create({"id": "int", "ok": "bool"}, [(each, True) for each in range(7)], name="buyers")
    site.create(COLUMNS, list(rows({})), name="good")
    site.create(COLUMNS, list(rows(DAMAGE)), name="bad")
    names = [name for name in RULES if (site.kind, name) != ("generic", "shape")]
    rules = [rule(site, name) for name in names]
    assert check("good", rules=[each for each in rules if each["name"] != "late"]) == ([], [])

    found, errors = check("bad", rules=rules)
    assert errors == [] and {each["kind"] for each in found} == {"rule"}
    shown = {each["check"]: sorted(row[0] for row in site.paste(each["query"])) for each in found}
    assert shown == {name: RULES[name][1] for name in names}


def test_a_rule_that_cannot_run_is_an_error_of_that_rule_alone(site, check):
    site.create(COLUMNS, list(rows(DAMAGE)), name="bad")
    failing = [
        {"name": "function", "condition": "no_such_function(1) = 1"},
        {"name": "table", "query": "SELECT 1 AS one FROM no_such_table"},
        {"name": "column", "column": "stauts", "values": ["a"]},
        {"name": "write", "query": f"DELETE FROM {site.path('bad')}"},
    ]
    metrics = [
        {"name": "sum", "sql": "sum(no_such_column)"},
        {"name": "n", "sql": "count(*)", "min": 51},
    ]
    found, errors = check("bad", rules=[*failing, rule(site, "sane")], metrics=metrics)
    assert sorted(each["check"] for each in found) == ["n", "sane"]
    assert [each.split()[2] for each in errors] == ["sum", "column", "function", "table", "write"]


def test_a_copy_is_compared_with_its_original_on_another_connection(site, check):
    site.create(COLUMNS, list(rows({})), name="original")
    site.create(COLUMNS, [row for row in rows({}) if row[0] not in (70, 120)], name="short")
    site.create(COLUMNS, list(rows({130: {"amount": 10.01}})), name="altered")
    site.create(COLUMNS, list(rows({})), name="whole")
    others = {"app": {"url": site.url}}
    far = {"name": "copy", "matches": f"app:{site.schema}.original", "sums": ["amount"]}
    assert check("whole", rules=[far], others=others) == ([], [])

    (short,), _ = check("short", rules=[far], others=others)
    assert "98 rows for 100 in app:" in short["summary"]
    assert [(row[0], row[1], float(row[2])) for row in site.paste(short["query"])] == [
        ("copy", 98, 980)
    ]

    (altered,), _ = check("altered", rules=[far | {"matches": "original"}])
    assert "the sum of amount differs" in altered["summary"]
    totals = sorted((row[0], round(float(row[2]), 2)) for row in site.paste(altered["query"]))
    assert totals == [("copy", 500.01), ("original", 500)]


def test_a_metric_is_measured_for_each_value(site, check):
    site.create(COLUMNS, list(rows({151: {"amount": 1}})), name="sales")
    amount = site.quote("amount")
    metrics = [
        {"name": "revenue", "sql": f"sum({amount})", "by": "status", "min": 245},
        {"name": "prices", "sql": f"count(distinct {amount})", "max": 1},
    ]
    found, errors = check("sales", metrics=metrics)
    revenue, prices = sorted(found, key=lambda each: each["check"], reverse=True)
    assert errors == [] and prices["summary"] == "prices is 2, over the limit of 1"
    assert revenue["summary"] == "revenue where status = 'sent' is 241, under the limit of 245"
    assert (revenue["kind"], revenue["segment"]) == (
        "metric",
        {"column": "status", "value": "sent"},
    )
    assert sorted(row[0] for row in site.paste(revenue["query"])) == list(range(151, 200, 2))
