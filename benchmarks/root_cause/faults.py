"""The ways in which a table is broken for one night."""

from dataclasses import dataclass

from benchmarks.root_cause.pipelines import Use, chance


@dataclass(frozen=True)
class Fault:
    kind: str
    table: str
    column: str | None = None  # the one to blame
    after: str | None = None  # SQL that runs once the table is built
    select: str | None = None  # an edit of the model
    run: str = "complete"  # or skipped, failed, slow
    holds_back: bool = False  # the scheduler does not start the jobs downstream


def draw(random, pipeline, day, count, stacked):
    """Faults on different tables. A share of them is put on a path with the one before."""
    faults = []
    while len(faults) < count:
        names = list(pipeline.tables)
        if faults and random.random() < stacked:
            names = [name for name in names if _related(pipeline, name, faults[-1].table)] or names
        elif random.random() < 0.3:
            names = [name for name in names if not pipeline.tables[name].inputs]
        table = pipeline.tables[random.choice(names)]
        new_rows = f"{table.clock} >= DATE '{day}' - 1" if table.clock else "true"
        fault = random.choice(_KINDS)(random, table, new_rows)
        possible = fault and (fault.select or not table.is_view)
        if possible and all(other.table != table.name for other in faults):
            faults.append(fault)
    return faults


def _related(pipeline, one, other):
    return one in pipeline.downstream([other]) or other in pipeline.downstream([one])


def _some(random, table, low, high):
    """A condition for a share of the rows. In a small table it may well meet none, or all."""
    if table.summed and table.of(Use.CATEGORY):
        return f"{table.of(Use.CATEGORY)[0].name} NOT ILIKE '%c1%'"
    seed = table.of(Use.ID, Use.TIME)[0].name
    return f"{chance(seed, random.random())} < {random.uniform(low, high):.2f}"


def _not_loaded(random, table, new_rows):
    return table.clock and Fault("not loaded", table.name, run="skipped")


def _job_failed(random, table, new_rows):
    holds_back = random.random() < 0.5
    return table.has_job and Fault("job failed", table.name, run="failed", holds_back=holds_back)


def _job_slow(random, table, new_rows):
    return table.has_job and random.random() < 0.5 and Fault("job slow", table.name, run="slow")


def _rows_lost(random, table, new_rows):
    sql = f"DELETE FROM {table.name} WHERE {new_rows} AND {_some(random, table, 0.5, 0.95)}"
    return Fault("rows lost", table.name, after=sql)


def _rows_doubled(random, table, new_rows):
    sql = f"INSERT INTO {table.name} SELECT * FROM {table.name} WHERE {new_rows}"
    return Fault("rows doubled", table.name, after=sql)


def _update(kind, uses, value, low, high):
    def fault(random, table, new_rows):
        if not table.of(*uses):
            return None
        column = random.choice(table.of(*uses)).name
        condition = f"{new_rows} AND {_some(random, table, low, high)}"
        sql = f"UPDATE {table.name} SET {column} = {value.format(column)} WHERE {condition}"
        return Fault(kind, table.name, column, after=sql)

    return fault


def _column_renamed(random, table, new_rows):
    if table.inputs:
        return None
    column = random.choice(table.of(Use.MEASURE, Use.CATEGORY, Use.TEXT, Use.KEY)).name
    sql = f"ALTER TABLE {table.name} RENAME {column} TO {column}_v2"
    return Fault("column renamed", table.name, column, after=sql)


def _filter_added(random, table, new_rows):
    if not table.inputs or not table.of(Use.CATEGORY):
        return None
    column = random.choice(table.of(Use.CATEGORY)).name
    select = f"SELECT * FROM ({table.select}) WHERE {column} ILIKE '%c1%'"
    return Fault("filter added", table.name, select=select)


def _expression_changed(random, table, new_rows):
    if not table.inputs or not table.of(Use.MEASURE) or random.random() < 0.5:
        return None
    column = random.choice(table.of(Use.MEASURE)).name
    select = f"SELECT * REPLACE (-{column} AS {column}) FROM ({table.select})"
    return Fault("expression changed", table.name, column, select=select)


_KINDS = (
    _not_loaded,
    _job_failed,
    _job_slow,
    _rows_lost,
    _rows_doubled,
    _update("nulls", (Use.MEASURE, Use.CATEGORY, Use.TEXT), "NULL", 0.3, 0.9),
    _update("null keys", (Use.KEY,), "NULL", 0.4, 0.9),
    _update("negatives", (Use.MEASURE,), "-{}", 0.2, 0.9),
    _update("cents for dollars", (Use.MEASURE,), "{} * 100", 1, 1),
    _update("corrupted text", (Use.TEXT,), "replace({}, 'é', 'Ã©')", 0.3, 1),
    _column_renamed,
    _filter_added,
    _expression_changed,
)
