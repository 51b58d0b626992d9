"""Faults and false incidents on public data: python -m benchmarks.real_data --help"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.real_data import scores
from benchmarks.real_data.dataset import load_datasets
from benchmarks.real_data.faults import load_faults
from benchmarks.real_data.trials import run_faults, run_healthy


def main():
    parser = _parser()
    options = parser.parse_args()
    datasets = [each for each in load_datasets() if each.held_out == options.held_out]
    datasets = _choose(parser, options.data, datasets, lambda each: [each.name])
    faults = _choose(parser, options.only, load_faults(), lambda f: [f.family, f.kind, f.name])
    if options.held_out and (options.only or options.keep):
        parser.error("the held-out set gives totals only, so that nothing is tuned on it")

    healthy, trials = {}, {}
    for dataset in datasets:
        print(f"\n{dataset.name}: {dataset.credit.strip()} Licence: {dataset.licence}.", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            dataset.write_archive(archive := Path(scratch) / "archive.duckdb")
            folder = (options.keep or Path(scratch)) / dataset.name
            if not (options.faults_only or options.only):
                healthy[dataset.name] = run_healthy(dataset, archive, folder, options.days)
                if not dataset.held_out:
                    scores.print_false_incidents(healthy[dataset.name])
            if not options.healthy_only:
                for trial in run_faults(dataset, archive, folder, faults, bool(options.keep)):
                    trials.setdefault(dataset.name, []).append(trial)
                    if not dataset.held_out:
                        scores.print_trial(trial)
    if healthy:
        scores.print_healthy(healthy)
    if trials:
        scores.print_faults(trials)


def _parser():
    parser = argparse.ArgumentParser(description="Score observer's defaults on public data.")
    parser.add_argument("--data", metavar="NAME,…", help="only these data sets")
    parser.add_argument("--held-out", action="store_true", help="the set that nothing is tuned on")
    parser.add_argument("--days", type=int, help="at most so many healthy nights")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave warehouses and stores here")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--healthy-only", action="store_true")
    part.add_argument("--faults-only", action="store_true")
    part.add_argument(
        "--only", metavar="NAME,…", help="only these faults: keys, hours-lost, new-label-small"
    )
    return parser


def _choose(parser, wanted, choices, names_of):
    if not wanted:
        return choices
    names = [{name.replace(" ", "-") for name in names_of(each)} for each in choices]
    wanted, known = set(wanted.split(",")), set().union(*names)
    if unknown := wanted - known:
        parser.error(
            f"unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(sorted(known))}"
        )
    return [each for each, own in zip(choices, names, strict=True) if own & wanted]


if __name__ == "__main__":
    main()
