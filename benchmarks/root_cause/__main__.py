"""Root causes on random pipelines: python -m benchmarks.root_cause --help"""

import argparse
import sys
import tempfile
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.root_cause.pipelines import generate
from benchmarks.root_cause.scores import OBSERVER, RULES, Scores, told
from benchmarks.root_cause.trials import STACKED, run_trials

NIGHTS = 40  # broken ones, for each pipeline


def main():
    parser = argparse.ArgumentParser(description="Score root causes on random pipelines.")
    parser.add_argument("--seed", type=int, default=7000, help="of the first pipeline")
    parser.add_argument("--faults", type=int, default=500, help="go on until so many were noticed")
    parser.add_argument(
        "--stacked", type=float, default=STACKED, help="0: place faults independently"
    )
    parser.add_argument("--only", help="replay one night, named as in a mistake: 4003/17")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each mistake")
    options = parser.parse_args()

    scores, sizes = Scores(), []
    first, _, night = (options.only or str(options.seed)).partition("/")
    for seed in count(int(first)):
        sizes.append(size_of(seed))
        with tempfile.TemporaryDirectory() as folder:
            nights = [int(night)] if night else range(NIGHTS)
            pipeline = generate(seed, sizes[-1])
            for trial in run_trials(pipeline, seed, nights, Path(folder), options.stacked):
                mistakes = scores.add(trial)
                if (mistakes and options.verbose) or (trial.faults and options.only):
                    show(trial, mistakes)
        print(f"pipeline {seed}: {sizes[-1]} tables; so far {scores}", flush=True)
        if options.only or scores.noticed >= options.faults:
            break
    report(scores, sizes)
    per_fault = scores.incidents[OBSERVER] / scores.noticed
    return (
        0 if scores.right[OBSERVER] >= 0.97 * scores.noticed and abs(per_fault - 1) <= 0.03 else 1
    )


def size_of(seed):
    """From 30 to 200 tables, evenly on a log scale. Every tenth pipeline is of the largest."""
    return 200 if seed % 10 == 0 else round(30 * (200 / 30) ** Random(seed).random())


def show(trial, mistakes):
    print(*(f"{trial.label}  {mistake}" for mistake in mistakes), sep="\n")
    for fault in trial.faults:
        seen = "monitored" if fault.table in trial.pipeline.hours else "not monitored"
        print(f"    fault: {fault.kind} in {fault.table} {fault.column or ''} ({seen})")
    for diagnosis in trial.diagnoses:
        print(f"    root:  {told(diagnosis.root)}  {' '.join(diagnosis.evidence)}")
        for symptom in diagnosis.symptoms[:8]:
            print(f"           {told(symptom)}")
    sys.stdout.flush()


def report(scores, sizes):
    print(f"\n{len(sizes)} pipelines of {min(sizes)} to {max(sizes)} tables")
    print(
        f"{scores.reaching} faults changed a monitored table; {scores.noticed} set off a monitor\n"
    )
    print(f"{'':22}{'root right':>12}{'incidents per fault':>22}")
    for rule in (OBSERVER, *RULES):
        right, incidents = (
            each[rule] / scores.noticed for each in (scores.right, scores.incidents)
        )
        print(f"{rule:22}{right:12.1%}{incidents:22.2f}")
    radius = scores.radius
    if radius["both"]:
        recall, precision = (radius["both"] / radius[part] for part in ("changed", "reported"))
        print(f"\nblast radius: recall {recall:.3f}, precision {precision:.3f}")
    print(f"healthy: {scores.false_incidents} incidents in {scores.healthy_table_days} table-days")
    for title, counts in (("missed", scores.misses), ("set off no monitor", scores.unnoticed)):
        print(f"\n{title}:", *(f"{n:5}  {kind}" for kind, n in counts.most_common()), sep="\n")


if __name__ == "__main__":
    sys.exit(main())
