"""Speed of the volume detector, beside a rolling three-sigma rule on the same counts.

    python benchmarks/detectors.py [--repeats 5]

Series are simulated, with a weekly rhythm, noise, and faults that last from a day to two weeks.
Times are processor time, the best of the repeats. Exits with 1 if a limit is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

import observer
from observer.detect.calendar import DAY, HOUR, Calendar
from observer.detect.counts import judge_counts

ORIGIN = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
CALENDAR = Calendar(ZoneInfo("America/New_York"), "US")
WEEK_SHAPE = np.array([1.0, 1.1, 1.05, 1.0, 0.9, 0.5, 0.4])


@dataclass(frozen=True)
class Case:
    name: str
    ours: Callable[[], object]
    baseline: Callable[[], object]
    limit_ms: float | None = None


def simulate(series: int, points: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    seconds = step * np.arange(points)
    shape = WEEK_SHAPE[seconds // DAY % 7] * (1.5 - np.cos(seconds / DAY * 2 * np.pi))
    random = np.random.default_rng(1)
    mean = random.lognormal(9, 1, (series, 1)) * shape * random.lognormal(0, 0.05, (series, points))
    return ORIGIN + seconds, random.poisson(mean).astype(float)


def three_sigma(rows: np.ndarray, step: int, last: int | None = None) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(rows, 14 * DAY // step + 1, axis=1)
    windows = windows[:, -last:] if last else windows
    past = windows[..., :-1]
    return np.abs(windows[..., -1] - past.mean(axis=-1)) > 3 * past.std(axis=-1)


def backtest_case() -> Case:
    starts, rows = simulate(1, 730, DAY)
    for start, days, factor in [(100, 1, 0), (250, 3, 2), (400, 14, 0.5), (600, 7, 0)]:
        rows[:, start : start + days] *= factor
    times, counts = [datetime.fromtimestamp(s, UTC) for s in starts.tolist()], rows[0].tolist()
    return Case(
        "backtest, 730 days with 4 faults",
        lambda: observer.backtest(times, counts, "US"),
        lambda: three_sigma(np.array([counts]), DAY).tolist(),
        limit_ms=50,
    )


def newest_case(series: int, points: int, step: int, limit_ms: float | None = None) -> Case:
    starts, rows = simulate(series, points, step)
    # One series in twenty has had an outage, and one in a hundred a step that lasts.
    skip, day = np.zeros(rows.shape, dtype=bool), DAY // step
    rows[10::20, -20 * day : -19 * day], skip[10::20, -20 * day : -19 * day] = 0, True
    rows[1::100, -12 * day :] /= 2
    skip[1::100, -12 * day : -4 * day] = True
    return Case(
        f"newest point, {series:,} series of {points} {'days' if step == DAY else 'hours'}",
        lambda: judge_counts(starts, rows, CALENDAR, step_seconds=step, skip=skip, last=1),
        lambda: three_sigma(rows, step, last=1),
        limit_ms,
    )


def milliseconds(run: Callable[[], object]) -> float:
    began = time.process_time()
    run()
    return (time.process_time() - began) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the volume detector.")
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    cases = [
        backtest_case(),
        newest_case(10_000, 90, DAY, limit_ms=2000),
        newest_case(1, 90, DAY),
        newest_case(1, 840, HOUR),
    ]
    missed = False
    print(f"{'':42}{'observer':>12}{'three sigma':>14}{'ratio':>8}")
    for case in cases:
        pairs = [(milliseconds(case.ours), milliseconds(case.baseline)) for _ in range(repeats)]
        ours, baseline = np.min(pairs, axis=0)
        over = case.limit_ms is not None and ours > case.limit_ms
        missed |= over
        note = f"  {'over' if over else 'within'} {case.limit_ms:g} ms" if case.limit_ms else ""
        print(f"{case.name:42}{ours:9.1f} ms{baseline:11.2f} ms{ours / baseline:7.0f}x{note}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
