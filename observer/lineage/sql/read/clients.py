"""Blanks out what is meant for a command-line client or a notebook rather than for the server."""

import re

from observer.lineage.sql.dialects import DialectRules

_BATCH_END = re.compile(r"(?im)^[ \t]*(?:GO(?:[ \t]+\d+)?|/)[ \t]*\r?$")
_CELL_END = re.compile(r"(?m)^-- COMMAND -{10}")  # in a Databricks notebook
_COPIED_ROWS = re.compile(r"(?ims)(?<=FROM stdin;)\r?\n.*?(?:^\\\.\r?$|\Z)")
_CLIENT_COPY = re.compile(r"(?im)^([ \t]*)\\(copy\b[^\r\n]*)")  # psql's, which ends with its line
_DELIMITED = re.compile(r"(?ims)^DELIMITER[ \t]+(\S+)(.*?)(?=^DELIMITER\b|\Z)")
_DUMPED_VIEW = re.compile(r"(?m)^/\*!500(?:01|13) .*")  # mysqldump writes views as comments
# Lines of psql, sqlcmd, SnowSQL, BTEQ, and the shells of SQLite and DuckDB; then of SQL*Plus.
_COMMAND = re.compile(r"(?m)^[ \t]*[\\:!.][A-Za-z!]")
_SQL_PLUS = re.compile(
    r"(?im)^[ \t]*(?:@|(?:PROMPT|REM|SPOOL|WHENEVER|DEFINE|SHOW)\b|(?:EXIT|QUIT|SET)\b(?!.*;))"
)
_COMMENT = re.compile(r"--[^\n]*|(?<!\S)/\*.*?(?:\*/|\Z)", re.DOTALL)
INCLUDE = re.compile(r"(?i)\s*(?:@|(?:\\(?:ir?|include\w*)|:r|!source|\.read|\.run)\b)")


def without_client_commands(sql: str, rules: DialectRules) -> str:
    """Everything else keeps its offset."""
    if rules.transact or rules.name == "oracle":
        sql = _BATCH_END.sub(_semicolon, sql)
    if rules.folds_lower or rules.name in ("", "redshift"):
        sql = _COPIED_ROWS.sub(_semicolon, sql)
        sql = _CLIENT_COPY.sub(
            lambda found: f"{found[1]}{found[2].rstrip(';')};".ljust(len(found[0])), sql
        )
    if rules.name in ("", "mysql"):
        sql = _DUMPED_VIEW.sub(_uncommented, _DELIMITED.sub(_with_semicolons, sql))
    if rules.name in ("", "spark", "databricks"):
        sql = _CELL_END.sub(_semicolon, sql)
    return _without_lines(sql, _SQL_PLUS if rules.name == "oracle" else _COMMAND)


def batch_ends(sql: str, rules: DialectRules) -> list[int]:
    """The offsets of T-SQL's GO lines."""
    return [found.start() for found in _BATCH_END.finditer(sql)] if rules.transact else []


def _without_lines(sql: str, command: re.Pattern[str]) -> str:
    """Only between statements: within one, a line may well begin with `:name` or SET."""
    if not command.search(sql):
        return sql
    lines, is_between = [], True
    uncommented = _COMMENT.sub(lambda comment: re.sub(".", " ", comment.group()), sql)
    for code in re.finditer(r".*\n|.+", uncommented):
        line = sql[code.start() : code.end()]
        if is_between and command.match(code.group()):
            # What another file holds cannot be seen, so that line stays, to be reported.
            kept = line.rstrip("\r\n") if INCLUDE.match(line) else ""
            line = f"{kept};".ljust(len(line))[: len(line)]
        elif not code.group().isspace():
            is_between = code.group().rstrip().endswith(";")
        lines.append(line)
    return "".join(lines)


def _semicolon(match: re.Match[str]) -> str:
    return ";".ljust(len(match.group()))


def _with_semicolons(match: re.Match[str]) -> str:
    delimiter, statements = match.groups()
    return statements.replace(delimiter, ";".ljust(len(delimiter))).rjust(len(match.group()))


def _uncommented(match: re.Match[str]) -> str:
    return re.sub(r"/\*!\d{5}|\*/", lambda mark: " " * len(mark.group()), match.group())
