"""Scores and fits the volume detector's constants: python -m benchmarks.real_data.volume --help"""

import argparse
from collections import Counter
from dataclasses import asdict, replace
from unittest.mock import patch
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.real_data.dataset import load_datasets
from benchmarks.real_data.series import dataset_counts, other_counts
from observer.detect import spread
from observer.detect.calendar import DAY, Calendar
from observer.detect.counts import judge_counts

# Factors on one bucket. Without the mild ones, a fit would put its edges just short of half.
FAULTS = {"missing": 0, "trickle": 0.1, "half": 0.5, "dip": 0.65, "rise": 1.5, "double": 2}
_WARM_UP = 28 * DAY
_FEWEST_ROWS = 10  # a fault needs rows to lose
_STEPS = (1.25, 1.1)  # by which a constant is multiplied or divided, in one round each
_LEAST_GAIN = 0.1  # in points of recall: less is chance


def main():
    parser = argparse.ArgumentParser(description="Score the volume detector on real count series.")
    parser.add_argument("--fit", action="store_true", help="search for better constants first")
    parser.add_argument(
        "--price", type=float, default=10, help="points of recall that a false alarm in 1,000 costs"
    )
    parser.add_argument("--held-out", action="store_true", help="add the held-out data set")
    options = parser.parse_args()

    tuning, others = other_counts(fit=True), other_counts(fit=False)
    for dataset in load_datasets():
        if options.held_out or not dataset.held_out:
            (others if dataset.held_out else tuning).extend(dataset_counts(dataset))
    constants = spread.FITTED
    if options.fit:
        constants = fit(constants, lambda each: merit(total(tuning, each), options.price))
        print(f"\nFor observer/detect/spread.py:\nFITTED = {constants}")
    report("Fitted to", tuning, constants)
    report("Not fitted to", others, constants)


def tally(counts, constants):
    """A band rests on earlier buckets only, so one replay tells which faults would leave it."""
    calendar = Calendar(ZoneInfo("UTC"), counts.holidays)
    with patch.object(spread, "FITTED", constants):
        bands = judge_counts(counts.starts, counts.rows, calendar, step_seconds=counts.step)
    judged = np.s_[:, _WARM_UP // counts.step :]
    rows, low, high = counts.rows[judged], bands.low[judged], bands.high[judged]
    runs = np.diff(bands.anomalous[judged].astype(int), prepend=0) > 0
    plenty = rows >= _FEWEST_ROWS
    found = Counter(series=len(rows), points=rows.size, false=runs.sum(), faults=plenty.sum())
    for name, factor in FAULTS.items():
        broken = np.round(factor * rows)
        found[name] = (plenty & ((broken < low) | (broken > high))).sum()
    return found


def total(all_counts, constants):
    return sum((tally(counts, constants) for counts in all_counts), Counter())


def merit(found, price):
    recall = 100 * np.mean([found[name] for name in FAULTS]) / found["faults"]
    return recall - price * 1000 * found["false"] / found["points"]


def fit(constants, merit_of):
    """Moves one constant at a time for as long as that pays. Counts of alarms have no gradient."""
    best = merit_of(constants)
    for step in _STEPS:
        for name in asdict(constants):
            for factor in (step, 1 / step):
                while True:
                    value = round(getattr(constants, name) * factor, 2)
                    candidate = replace(constants, **{name: value})
                    if (score := merit_of(candidate)) < best + _LEAST_GAIN:
                        break
                    constants, best = candidate, score
                    print(f"{name} = {value}: {best:.2f}", flush=True)
    return constants


def report(title, all_counts, constants):
    tallies = {counts.name: tally(counts, constants) for counts in all_counts}
    print(f"\n{title:26}", *(f"{each:>9}" for each in ("series", "points", "per 1,000", *FAULTS)))
    for name, found in (tallies | {"all": sum(tallies.values(), Counter())}).items():
        false = 1000 * found["false"] / found["points"]
        recalls = (f"{found[fault] / found['faults']:9.1%}" for fault in FAULTS)
        print(f"{name:26} {found['series']:9} {found['points']:9,} {false:9.1f}", *recalls)


if __name__ == "__main__":
    main()
