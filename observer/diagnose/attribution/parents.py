"""A DAG and its tasks are all jobs, and one fault shows in both."""

from collections.abc import Sequence

from observer.diagnose.attribution.explain import telling
from observer.diagnose.inspector import Inspector
from observer.diagnose.propagation.flows import Cause
from observer.model.findings import Anomaly, Aspect, Kind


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
