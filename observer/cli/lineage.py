"""`observer lineage` and `observer owners`."""

from collections import deque
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli import diagrams
from observer.cli.common import AsJson, Config, Offline, current_metadata, finish
from observer.model.catalog import Reference
from observer.model.wording import and_more, plural

if TYPE_CHECKING:
    from observer.metadata.snapshot import Metadata
    from observer.questions.lineage import Direction
    from observer.questions.steps import LineageStep

_UNREMARKABLE = ("table", "value", "aggregate")
_NAMES_SHOWN = 12


class LineageFormat(StrEnum):
    TREE = "tree"
    MERMAID = "mermaid"
    DOT = "dot"


def lineage(
    name: Annotated[
        str | None,
        typer.Argument(metavar="ASSET_OR_COLUMN", help="Left out: the whole graph."),
    ] = None,
    upstream: Annotated[bool, typer.Option("--upstream", help="Only its sources.")] = False,
    downstream: Annotated[bool, typer.Option("--downstream", help="Only its readers.")] = False,
    form: Annotated[
        LineageFormat, typer.Option("--format", case_sensitive=False)
    ] = LineageFormat.TREE,
    offline: Offline = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show where a table or column comes from and goes, and where column lineage is unresolved.

    Example: observer lineage raw.orders.postcode --downstream
    """
    from observer.cli import display
    from observer.questions.lineage import Direction, all_steps, lineage_report, walk

    metadata = current_metadata(config, offline)
    start = metadata.catalog.resolve(name) if name else None
    asked = {Direction.UPSTREAM: upstream, Direction.DOWNSTREAM: downstream}
    directions = [each for each, wanted in asked.items() if wanted] or list(Direction)
    walks = {each: walk(metadata.graph, start, each) for each in directions} if start else {}
    walked = (step for found in walks.values() for steps in found.values() for step in steps)
    steps = list(dict.fromkeys(walked if start else all_steps(metadata.graph)))
    report = lineage_report(metadata, start, steps)
    if not as_json and form is not LineageFormat.TREE:
        print(_diagram(metadata, start, steps, form))
    elif not as_json:
        if start is None:
            _show_graph(metadata)
        for direction, found in walks.items():
            _show_tree(metadata, found, direction)
        display.show_unresolved(report["dark"])
    finish(report, as_json)


def owners(
    unowned: Annotated[bool, typer.Option("--unowned", help="Only what nobody owns.")] = False,
    offline: Offline = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show who answers for what, and what nobody owns, the most depended on first.

    Example: observer owners --unowned
    """
    from observer.cli.display import console, plain_table
    from observer.questions.owners import owners_report

    report = owners_report(current_metadata(config, offline))
    if unowned:
        del report["owners"]
    if not as_json:
        owned, orphans = (
            plain_table("Owner", "Slack", "Assets"),
            plain_table("Unowned", "Type", "Dependents"),
        )
        for owner in report.get("owners", ()):
            names = [each["asset"] for each in owner["assets"]]
            more = and_more(len(names) - _NAMES_SHOWN)
            owned.add_row(owner["name"], owner["slack"], ", ".join(names[:_NAMES_SHOWN]) + more)
        for each in report["unowned"]:
            orphans.add_row(each["asset"], each["type"], str(each["dependents"]))
        if owned.row_count:
            console().print(owned, "")
        console().print(orphans if orphans.row_count else "Every asset has an owner.")
    finish(report, as_json)


def _show_tree(
    metadata: "Metadata", found: Mapping[Reference, Sequence["LineageStep"]], direction: "Direction"
) -> None:
    """A place that is reached twice is unfolded once, where it is nearest."""
    from rich.text import Text
    from rich.tree import Tree

    from observer.cli.display import console

    def label(place: Reference, *notes: str) -> Text:
        kind, owners = metadata.type_of(place.asset), metadata.ownership.of_asset(place.asset)
        notes = (*notes, "" if kind == "table" else kind, *(f"@{owner}" for owner in owners))
        detail = "  " + " · ".join(filter(None, notes))
        return Text.assemble(metadata.catalog.display(*place), (detail.rstrip(), "dim"))

    start = next(iter(found))
    tree = Tree(label(start, direction.value))
    queue, unfolded = deque([(start, tree)]), {start}
    while queue:
        place, branch = queue.popleft()
        for step in found[place]:
            end = direction.far_end(step)
            again = "shown elsewhere" if end in unfolded and found[end] else ""
            twig = branch.add(label(end, _remark(step), again))
            if end in found and end not in unfolded:
                unfolded.add(end)
                queue.append((end, twig))
    console().print(tree if tree.children else label(start, f"nothing {direction.value}"))


def _show_graph(metadata: "Metadata") -> None:
    from observer.cli.display import console, plain_table

    graph, shown = metadata.graph, metadata.catalog.display
    table = plain_table("Asset", "Type", "Made from")
    for asset in sorted(graph.network):
        sources = ", ".join(sorted(map(shown, graph.inputs(asset))))
        table.add_row(shown(asset), metadata.type_of(asset), sources)
    if table.row_count:
        console().print(table, "")
    edges = graph.network.number_of_edges()
    console().print(f"{plural(len(graph.network), 'asset')}, {plural(edges, 'edge')}.")


def _diagram(
    metadata: "Metadata",
    start: Reference | None,
    steps: Sequence["LineageStep"],
    form: LineageFormat,
) -> str:
    places = [start] if start else list(map(Reference, sorted(metadata.graph.network)))
    places += (end for step in steps for end in (step.source, step.target))
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places))}
    edges = [(numbers[step.source], numbers[step.target], _remark(step)) for step in steps]
    draw = diagrams.mermaid if form is LineageFormat.MERMAID else diagrams.dot
    return draw([metadata.catalog.display(*place) for place in numbers], edges)


def _remark(step: "LineageStep") -> str:
    return "" if step.role in _UNREMARKABLE else step.role.replace("_", " ")
