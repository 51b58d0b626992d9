"""The benchmark's own machinery, on made-up rows: a wrong score would mislead everyone."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from benchmarks.real_data import three_sigma, volume
from benchmarks.real_data.dataset import Dataset, connect, load_datasets
from benchmarks.real_data.faults import load_faults
from benchmarks.real_data.scores import outcome
from benchmarks.real_data.series import Counts
from benchmarks.real_data.trials import Trial, run_faults
from observer.detect.calendar import DAY
from observer.detect.spread import FITTED

FAULTS = {fault.name: fault for fault in load_faults()}
SALES = """
    SELECT 10 * i AS id, TIMESTAMP '2024-01-01' + to_seconds(216 * i) AS sold_at,
      'shop ' || floor(sqrt(hash(i, 1) % 64)) AS shop, 'item ' || hash(i, 2) % 60 AS item,
      'till ' || hash(i, 3) % 90 AS till, (1 + hash(i, 4) % 50)::DOUBLE AS amount,
      json_object('card', json_object('points', 1 + i % 9)) AS details
    FROM range(400 * 100) t(i)
"""
SHOP = Dataset(
    name="shop",
    credit="Made up.",
    licence="none",
    holidays="US",
    first_day=date(2024, 1, 1),
    last_day=date(2024, 4, 9),
    files={},
    sources={
        "raw.sales": {"clock": "sold_at", "select": SALES},
        "raw.items": {"select": "SELECT 'item ' || i AS item FROM range(60) t(i)"},
    },
    models={"staging.sales": {"clock": "sold_at", "select": "SELECT id, sold_at FROM raw.sales"}},
    roles={
        "events": "raw.sales",
        "key": "id",
        "new_key": "id + {copy}",
        "categories": ["shop"],
        "amount": "amount",
        "identifier": "till",
        "foreign_key": "item",
        "dimension": "raw.items",
        "dimension_key": "item",
        "document": "details",
        "field": "card.points",
        "staging": "staging.sales",
    },
)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    SHOP.write_archive(path := tmp_path_factory.mktemp("rows") / "archive.duckdb")
    return path


def test_one_data_set_is_held_out():
    assert [each.name for each in load_datasets() if each.held_out] == ["searches"]


def test_every_fault_changes_the_table_that_is_scored_as_its_root(archive):
    with connect() as db:
        db.execute(f"ATTACH '{archive}' AS archive (READ_ONLY); CREATE SCHEMA raw")
        db.execute("CREATE SCHEMA staging; CREATE TABLE staging.sales AS FROM archive.raw.sales")
        for name in SHOP.sources:
            db.execute(f"CREATE TABLE {name} AS FROM archive.{name}")

        def digests():
            return {
                n: db.execute(f"SELECT sum(hash(t)) FROM {n} t").fetchall() for n in SHOP.tables
            }

        before = digests()
        for fault in FAULTS.values():
            db.execute(f"BEGIN; {fault.statement(db, SHOP, date(2024, 3, 1), 1)}")
            changed = [name for name, digest in digests().items() if digest != before[name]]
            db.execute("ROLLBACK")
            assert changed == [fault.root(SHOP)] * (fault.name != "table-rewritten"), fault.name


def test_a_fault_is_undone_before_the_next(archive, tmp_path):
    faults = [FAULTS["rows-lost-medium"], FAULTS["column-added"]]
    lost, harmless = run_faults(SHOP, archive, tmp_path, faults)
    assert lost.day == harmless.day
    assert (outcome(lost), outcome(harmless)) == ("right", "quiet")
    assert lost.alarmed == {"raw.sales", "staging.sales"}


@pytest.mark.parametrize(
    ("name", "roots", "expected"),
    [
        ("no-load-large", ["raw.sales"], "right"),
        ("no-load-large", [], "silent"),
        ("no-load-large", ["staging.sales"], "wrong"),
        ("no-load-large", ["raw.sales", "raw.sales"], "split"),
        ("column-added", ["raw.sales"], "false"),
    ],
)
def test_outcomes(name, roots, expected):
    incidents = [{"root_cause": {"asset": root}} for root in roots]
    assert outcome(Trial(FAULTS[name], date.min, "raw.sales", incidents, set(), set())) == expected


def test_three_sigma_sees_a_jump_a_vanished_value_and_a_nan():
    usual = [{"rows": 100 + day % 2, "NL": 9, "mean": 1, "zeros": day % 3} for day in range(13)]
    today = {"rows": 150, "mean": float("nan"), "zeros": 3}
    assert three_sigma.alarms([*usual, today]) == ["NL", "mean", "rows"]


def test_a_fit_moves_the_detector_towards_fewer_false_alarms():
    rows = np.random.default_rng(1).lognormal(7, 0.25, (2, 200)).round()
    counts = Counts("noisy", None, DAY, DAY * np.arange(200), rows)
    narrow = replace(FITTED, below=0.3)
    fitted = volume.fit(narrow, lambda each: -abs(each.below - 0.9) * 100)
    assert fitted == replace(narrow, below=pytest.approx(0.9, abs=0.05))
    assert volume.tally(counts, fitted)["false"] < volume.tally(counts, narrow)["false"]
