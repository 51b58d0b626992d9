"""Prints the results."""

from benchmarks.real_data.faults import HARMLESS, SIZES


def describe_incident(incident):
    root = incident["root_cause"]
    place = ".".join(filter(None, [root["asset"], root["column"]]))
    return f"{place} [{root['kind']}] {root['summary']}"


def outcome(trial):
    if trial.fault.family == HARMLESS:
        return "false" if trial.incidents else "quiet"
    if trial.roots == [trial.root]:
        return "right"
    if not trial.incidents:
        return "silent"
    return "split" if trial.root in trial.roots else "wrong"


def print_trial(trial):
    print(f"  {outcome(trial):7}{trial.day}  {trial.fault.name}", flush=True)
    for line in [*map(describe_incident, trial.incidents), *trial.errors]:
        print(f"{'':13}{line}")


def print_false_incidents(run):
    for day, incident in run.incidents.values():
        print(f"  false  {day}  {describe_incident(incident)}")
    for error in sorted(run.errors):
        print(f"  error  {error}")


def print_healthy(runs):
    print(f"\n{'Healthy':20}{'table-days':>11}{'false':>8}{'per 1,000':>11}{'three sigma':>13}")
    for label, some in [*((name, [run]) for name, run in runs.items()), ("all", runs.values())]:
        days = sum(run.table_days for run in some)
        false = sum(len(run.incidents) for run in some)
        theirs = 1000 * sum(run.three_sigma for run in some) / days
        print(f"{label:20}{days:11,}{false:8}{1000 * false / days:11.1f}{theirs:13.1f}")
    if errors := sum(len(run.errors) for run in runs.values()):
        print(f"observer reported {errors} errors of its own, so some tables may be unchecked")


def print_faults(by_dataset):
    everything = [trial for trials in by_dataset.values() for trial in trials]
    harmless = [trial for trial in everything if trial.fault.family == HARMLESS]
    faults = [trial for trial in everything if trial.fault.family != HARMLESS]
    families = dict.fromkeys(t.fault.family for t in faults)
    groups = {
        family: [t for t in faults if t.fault.family == family] for family in sorted(families)
    }
    groups |= {size: [t for t in faults if t.fault.size == size] for size in SIZES}
    groups |= {name: [t for t in some if t not in harmless] for name, some in by_dataset.items()}
    headings = ("faults", "noticed", "right", "silent", *SIZES, "3σ noticed", "3σ right")
    print(f"\n{'Faults':20}", *(f"{heading:>10}" for heading in headings))
    for label, trials in (groups | {"all": faults}).items():
        if trials:
            print(f"{label:20}", *(f"{cell:>10}" for cell in _row(trials)))
    ours, theirs = sum(bool(t.incidents) for t in harmless), sum(bool(t.alarmed) for t in harmless)
    print(
        f"\nOf {len(harmless)} harmless changes, {ours} raised an incident; three sigma, {theirs}"
    )


def _row(trials):
    outcomes = [outcome(trial) for trial in trials]
    by_size = ([outcome(t) for t in trials if t.fault.size == size] for size in SIZES)
    return (
        len(trials),
        len(trials) - outcomes.count("silent"),
        outcomes.count("right"),
        outcomes.count("silent"),
        *(f"{some.count('right')}/{len(some)}" if some else "" for some in by_size),
        sum(bool(trial.alarmed) for trial in trials),
        sum(trial.alarmed == {trial.root} for trial in trials),
    )
