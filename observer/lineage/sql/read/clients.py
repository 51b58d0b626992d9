"""Blanks out the lines that are meant for a command-line client rather than for the server."""

import re

from observer.lineage.sql.dialects import Rules

_BATCH_END = re.compile(r"(?im)^[ \t]*(?:GO(?:[ \t]+\d+)?|/)[ \t]*\r?$")
_PSQL = re.compile(r"(?m)^\\(?:c|connect|echo|pset|restrict|set|timing|unrestrict|unset)\b.*")
_COPIED_ROWS = re.compile(r"(?ims)(?<=FROM stdin;)\r?\n.*?(?:^\\\.\r?$|\Z)")
_DELIMITED = re.compile(r"(?ims)^DELIMITER[ \t]+(\S+)(.*?)(?=^DELIMITER\b|\Z)")


def without_client_commands(sql: str, rules: Rules) -> str:
    """Everything else keeps its offset."""
    if rules.transact or rules.name == "oracle":
        return _BATCH_END.sub(_semicolon, sql)
    if rules.folds_lower or rules.name in ("", "redshift"):
        sql = _PSQL.sub(_semicolon, _COPIED_ROWS.sub(_semicolon, sql))
    return _DELIMITED.sub(_with_semicolons, sql) if rules.name in ("", "mysql") else sql


def _semicolon(match: re.Match[str]) -> str:
    return ";".ljust(len(match.group()))


def _with_semicolons(match: re.Match[str]) -> str:
    delimiter, statements = match.groups()
    return statements.replace(delimiter, ";".ljust(len(delimiter))).rjust(len(match.group()))
