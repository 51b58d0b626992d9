"""Lineage from SQL text.

`read` cuts a script into statements and parses them, `resolve` finds the source columns behind
each, and `session` follows the script from one statement to the next.
"""

from observer.lineage.sql.diff import sql_diff
from observer.lineage.sql.extract import SqlLineage, extract_lineage
from observer.lineage.sql.migrations import SchemaChange, schema_changes
from observer.lineage.sql.read.script import ParsedScript, parse_script
from observer.lineage.sql.session import Extraction, Problem, derive
from observer.lineage.sql.text import same_sql, strip_literals

__all__ = [
    "Extraction",
    "ParsedScript",
    "Problem",
    "SchemaChange",
    "SqlLineage",
    "derive",
    "extract_lineage",
    "parse_script",
    "same_sql",
    "schema_changes",
    "sql_diff",
    "strip_literals",
]
