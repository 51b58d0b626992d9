"""Lineage as text for Mermaid and Graphviz."""

import re
from collections.abc import Sequence

Edge = tuple[int, int, str]  # positions in the list of labels, and the edge's own label


def mermaid(labels: Sequence[str], edges: Sequence[Edge]) -> str:
    def quoted(text: str) -> str:
        return re.sub(r"[^\w .:-]", lambda found: f"#{ord(found[0])};", text)

    nodes = (f'  n{i}["{quoted(label)}"]' for i, label in enumerate(labels))
    links = (f"  n{a} {f'-. {role} .->' if role else '-->'} n{b}" for a, b, role in edges)
    return "\n".join(["flowchart LR", *nodes, *links])


def dot(labels: Sequence[str], edges: Sequence[Edge]) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    nodes = (f"  n{i} [label={quoted(label)}];" for i, label in enumerate(labels))
    links = (
        f"  n{a} -> n{b}" + (f" [style=dashed, label={quoted(role)}];" if role else ";")
        for a, b, role in edges
    )
    return "\n".join(
        ["digraph lineage {", "  rankdir=LR;", "  node [shape=box];", *nodes, *links, "}"]
    )
