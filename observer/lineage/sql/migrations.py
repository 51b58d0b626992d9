"""What a migration drops, renames or retypes."""

from dataclasses import dataclass
from typing import Literal

from observer.lineage.sql.names import Name, dotted
from observer.lineage.sql.read.script import parse_script
from observer.model.errors import InputError


@dataclass(frozen=True, slots=True)
class SchemaChange:
    table: str  # dotted; `name.*` for all the tables of a schema or database
    column: str | None
    action: Literal["drop", "rename", "retype"]
    line: int


def schema_changes(sql: str, dialect: str | None = None) -> list[SchemaChange]:
    """Raises InputError for a statement that cannot be read, since that one may do any harm."""
    script = parse_script(sql, dialect)
    changes, defined = [], {routine.name for routine in script.routines}
    schema: Name = ()
    for statement in script.statements:
        if statement.routine and statement.routine.kind in ("FUNCTION", "TRIGGER"):
            continue  # it only runs later
        is_defined_here = statement.call and statement.call.name in defined
        if statement.error and not is_defined_here:
            raise InputError(
                f"line {statement.line}: cannot tell what this changes: {statement.error}"
            )
        if statement.uses:
            kind, name = statement.uses
            is_catalog = kind == "CATALOG" or (not kind and script.rules.use_names_catalog)
            schema = () if is_catalog and len(name) == 1 else name
        for change in statement.alterations:
            if change.action in ("drop", "rename", "retype"):
                table = schema + change.table if len(change.table) == 1 else change.table
                changes.append(
                    SchemaChange(dotted(table), change.column, change.action, statement.line)
                )
    return changes
