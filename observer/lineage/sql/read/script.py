"""A script as a list of statements, each parsed once, with the tables that it reads and writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from observer.lineage.sql.dialects import DialectRules, rules_for
from observer.lineage.sql.names import Name, dotted, folded
from observer.lineage.sql.read.blocks import Plain, plain_statements
from observer.lineage.sql.read.forms.calls import UNKNOWN, dynamic_sql, note_assignment
from observer.lineage.sql.read.forms.variables import Variables
from observer.lineage.sql.read.lexer import Token, rules_of
from observer.lineage.sql.read.routines import Routine
from observer.lineage.sql.read.split import BLOCKS
from observer.lineage.sql.read.statements import Statement, assigning, read_statement

MAX_SCRIPT_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class ParsedScript:
    rules: DialectRules
    statements: tuple[Statement, ...]
    routines: tuple[Routine, ...] = ()
    definitions: tuple[tuple[str, str], ...] = ()  # of routines and aliases: last name, and SQL

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The lasting tables that it reads, as written."""
        temporary = {folded(name) for s in self.statements if s.temporary for name in s.writes}
        names = (name for s in self.statements for name in s.reads)
        return tuple(dict.fromkeys(dotted(n) for n in names if folded(n) not in temporary))

    @cached_property
    def writes(self) -> tuple[str, ...]:
        """The lasting tables that it writes, as written."""
        temporary: dict[Name, bool] = {}
        names = []
        for statement in self.statements:
            for name in statement.writes:
                if statement.creates:
                    temporary[folded(name)] = statement.temporary
                if not temporary.get(folded(name), statement.temporary):
                    names.append(dotted(name))
        return tuple(dict.fromkeys(names))


def parse_script(sql: str, dialect: str | None = None) -> ParsedScript:
    """A statement that cannot be read is kept with its reason, and never stops the rest."""
    if len(sql) > MAX_SCRIPT_CHARACTERS:
        error = f"the script has over {MAX_SCRIPT_CHARACTERS:,} characters"
        return ParsedScript(rules_for(dialect), (Statement("", 1, error=error),))
    rules = rules_of(sql, dialect)
    plain, routines = plain_statements(sql, rules)
    statements, line, offset = [], 1, 0
    for start, statement in _statements(sql, plain, rules):
        line += sql.count("\n", offset, start)
        offset = start
        statements.append(replace(statement, line=line))
    named = [each for each in routines if each.name and each.kind in ("FUNCTION", "PROCEDURE")]
    definitions = [(each.name, sql[each.start : each.end]) for each in named]
    definitions += [(each.alias.name, each.sql) for each in statements if each.alias]
    return ParsedScript(
        rules,
        _with_scratch_tables(statements),
        tuple(named),
        tuple((name[-1].lower(), text) for name, text in definitions),
    )


def _statements(
    sql: str, plain: Sequence[Plain], rules: DialectRules
) -> Iterator[tuple[int, Statement]]:
    strings: dict[str, str] = {}
    assignments = Variables(rules)
    for tokens, variables, routine, is_control in plain:
        if rules.transact:
            note_assignment(tokens, strings)
        if routine and routine.trigger:
            tokens = _without_colons(tokens, routine.trigger.aliases)
        if assignment := assignments.assignment(
            tokens, is_control and tokens[0].word not in BLOCKS
        ):
            found: Sequence[Statement] | None = [assigning(assignment, rules)]
        else:
            found = [] if is_control else _dynamic(dynamic_sql(tokens, rules, strings), rules)
        placed = (
            read_statement(sql, tokens, rules)
            if found is None
            else ((tokens[0].start, s) for s in found)
        )
        for start, statement in placed:
            known = variables | statement.variables
            yield start, replace(statement, variables=known, routine=routine or statement.routine)


def _dynamic(sql: str | None, rules: DialectRules) -> Sequence[Statement] | None:
    """The statements in a string. With parts of it unknown, only if none of them can matter."""
    if sql is None:
        return None
    found = parse_script(sql, rules.name).statements
    if any(each.error and not each.writes and not each.call for each in found):
        return None
    is_inert = not any(each.error or each.tree or each.alterations or each.copies for each in found)
    return found if is_inert or UNKNOWN not in sql else None


def _without_colons(tokens: list[Token], aliases: Sequence[str]) -> list[Token]:
    """Oracle's `:new.a` as `new.a`."""
    following = [*(token.text.lower() for token in tokens[1:]), ""]
    return [t for t, n in zip(tokens, following, strict=True) if t.word != ":" or n not in aliases]


def _with_scratch_tables(statements: list[Statement]) -> tuple[Statement, ...]:
    """A table that the script makes and later drops, renames or swaps away is temporary too."""
    made: dict[Name, int] = {}
    for index, statement in enumerate(statements):
        for change in statement.alterations:
            if change.column is None and change.action in ("drop", "rename", "swap"):
                for name in (change.table, change.other if change.action == "swap" else ()):
                    if (maker := made.pop(folded(name), None)) is not None:
                        statements[maker] = replace(statements[maker], temporary=True)
        if statement.creates and len(statement.writes) == 1:
            made[folded(statement.writes[0])] = index
    return tuple(statements)
