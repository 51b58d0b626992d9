"""A DAG and its tasks are all jobs, and one fault shows in both."""

from collections.abc import Sequence

from observer.diagnose.attribution.explain import telling
from observer.diagnose.inspector import Inspector
from observer.diagnose.propagation.effects import places
from observer.diagnose.propagation.flows import Cause
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.names import Pattern


def fold_parents(inspector: Inspector, causes: Sequence[Cause]) -> None:
    """A DAG fails or runs long because of a task, but a DAG that never began holds all back."""
    roots = ((cause.root, cause) for cause in causes if isinstance(cause.root, Anomaly))
    parents = {(root.job, root.kind): (root, cause) for root, cause in roots if root.job}
    tasks = [(f.anomaly, c) for c in causes for f in c.members if f.anomaly.job] if parents else []
    for task, cause in sorted(tasks, key=lambda each: (each[0].since, telling(each[0]))):
        runs = () if task.suspect else inspector.runs(task.job or "")
        name = (runs[-1].parent if runs else None) or ""
        for dag, parent in filter(
            None, (parents.get((name, k)) for k in (task.kind, Kind.DURATION))
        ):
            if parent.absorbed_by is not None:
                continue
            if dag.aspect is Aspect.MISSED:
                if task.aspect is Aspect.MISSED and cause.leader.root is task:
                    parent.absorb(cause.leader)
            else:
                cause.leader.absorb(parent)


def fold_gates(metadata: Metadata, inspector: Inspector, causes: Sequence[Cause]) -> None:
    """A task that asked whether some data can be trusted, and failed, joins the fault in it."""
    rooted = [(c.root, c) for c in causes if isinstance(c.root, Anomaly) and c.absorbed_by is None]
    for task, cause in rooted:
        runs = inspector.runs(task.job) if task.job and task.aspect is Aspect.FAILED else ()
        patterns = (Pattern.parse(name) for run in runs[-1:] for name in run.details.gate)
        asked = {asset for pattern in patterns for asset in metadata.catalog.matching(pattern)}
        for assets in (asked, metadata.graph.upstream(asked)) if asked else ():
            faults = (c for _, c in rooted if c.leader is not cause and _is_on(c, assets, metadata))
            if fault := next(faults, None):
                fault.leader.absorb(cause)
                break


def _is_on(cause: Cause, assets: set[str], metadata: Metadata) -> bool:
    found = (each.anomaly for each in cause.members)
    return any(metadata.alerts(a) and not assets.isdisjoint(places(a)) for a in found)
