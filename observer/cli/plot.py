"""A series and its expected range, drawn with characters."""

from collections.abc import Iterator

from rich.text import Text

from observer.model.charts import Chart

_HEIGHT = 10


def figure(value: float, unit: str) -> str:
    if unit == "rate":
        return f"{value:.1%}"
    return f"{value:,.0f}" if unit == "rows" or abs(value) >= 100 else f"{value:.3g}"


def plot(chart: Chart, width: int) -> Iterator[Text]:
    """The latest points that fit, one to a column."""
    points = chart.points[-max(width - 14, 10) :]
    largest = max(point.value for point in points)
    # A band that is still wide would flatten the data, so it may run off the top.
    top = min(max(largest, *(point.high or 0 for point in points)), 1.5 * max(largest, 0))
    bottom = min(0, *(point.value for point in points))
    span = top - bottom or 1

    def level(value: float) -> int:
        return round((value - bottom) / span * (_HEIGHT - 1))

    for row in reversed(range(_HEIGHT)):
        mark = figure(bottom + span * bool(row), chart.unit) if row in (0, _HEIGHT - 1) else ""
        line = Text.assemble((f"{mark:>12} │", "dim"))
        for point in points:
            if level(point.value) == row:
                line.append(*(("x", "bold red") if point.anomalous else ("•", "cyan")))
            elif point.high is not None and level(point.low or 0) <= row <= level(point.high):
                line.append("░", "dim")
            else:
                line.append(" ")
        yield line
    first, last = (f"{point.start:%d %b}" for point in (points[0], points[-1]))
    yield Text(f"{'':14}{first} {last:>{max(len(points) - len(first) - 1, 0)}}", "dim")
