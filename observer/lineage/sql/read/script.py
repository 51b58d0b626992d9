"""A script as a list of statements, each parsed once, with the tables that it reads and writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules, rules_for
from observer.lineage.sql.names import Name, dotted, folded, table_name
from observer.lineage.sql.read.blocks import plain_statements
from observer.lineage.sql.read.clients import INCLUDE
from observer.lineage.sql.read.ddl import Alteration, UnreadableError, alterations
from observer.lineage.sql.read.lexer import Cursor, Token, TokenKind, outermost, rules_of
from observer.lineage.sql.read.parse import UnparsableError, parse
from observer.lineage.sql.read.rewording import TEMPORARY
from observer.lineage.sql.read.salvage import salvaged_reads, salvaged_writes
from observer.lineage.sql.read.split import at_keywords
from observer.lineage.sql.read.targets import is_temporary, targets_of, writing_ctes

MAX_SCRIPT_CHARACTERS = 10_000_000

# Statements that move no data between tables.
_INERT = {
    "ABORT", "ADD", "ANALYZE", "ATTACH", "BEGIN", "BREAK", "CHECKPOINT", "CLOSE", "CLUSTER",
    "COLLECT", "COMMENT", "COMMIT", "CONTINUE", "DEALLOCATE", "DELIMITER", "DENY", "DESC",
    "DESCRIBE", "DETACH", "DISCARD", "END", "EXIT", "EXPLAIN", "FETCH", "FLUSH", "FOR", "GET",
    "GRANT", "INSTALL", "LEAVE", "LIST", "LISTEN", "LOAD", "LOCK", "MSCK", "NOTIFY", "NULL",
    "OPEN", "OPTIMIZE", "PERFORM", "PRAGMA", "PRINT", "PUT", "RAISE", "RAISERROR", "REFRESH",
    "REINDEX", "RELEASE", "REMOVE", "RESET", "RETURN", "REVOKE", "ROLLBACK", "SAVEPOINT", "SET",
    "SHOW", "START", "THROW", "TRUNCATE", "UNCACHE", "UNDROP", "UNLOCK", "UNSET", "USE", "VACUUM",
    "ASSERT", "BT", "BULK", "DATABASE", "DECLARE", "ET", "EXPORT", "GOTO", "ITERATE", "RESIGNAL",
    "SIGNAL", "UNLOAD", "UNTIL", "WAITFOR",
}  # fmt: skip
_OPAQUE = {"CALL", "EXEC", "EXECUTE", "DO"}
_OBJECTS_WITHOUT_ROWS = {
    "DATABASE", "DOMAIN", "EXTENSION", "FORMAT", "FUNCTION", "INDEX", "MACRO", "POLICY",
    "PROCEDURE", "ROLE", "RULE", "SCHEMA", "SECRET", "SEQUENCE", "SERVER", "STAGE", "STATISTICS",
    "TAG", "TRIGGER", "TYPE", "USER", "WAREHOUSE", "AGGREGATE", "CAST", "OPERATOR", "PUBLICATION",
}  # fmt: skip
_TREES = (
    exp.Query, exp.Values, exp.Pivot, exp.Create, exp.Insert, exp.MultitableInserts, exp.Update,
    exp.Merge, exp.Delete, exp.Copy, exp.Cache,
)  # fmt: skip


@dataclass(frozen=True)
class Statement:
    sql: str
    line: int
    tree: exp.Expr | None = None
    error: str | None = None  # why it could not be read
    reads: tuple[Name, ...] = ()
    writes: tuple[Name, ...] = ()
    creates: bool = False  # it makes its targets anew
    temporary: bool = False  # they do not outlast the script, or not under this name
    is_query: bool = False  # a bare SELECT
    alterations: tuple[Alteration, ...] = ()
    uses: tuple[str, Name] | None = None  # USE: "CATALOG", "SCHEMA" or "", and the name
    variables: frozenset[str] = frozenset()  # those in reach, in lower case


@dataclass(frozen=True)
class ParsedScript:
    rules: DialectRules
    statements: tuple[Statement, ...]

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
    statements, line, offset = [], 1, 0
    for piece, variables in plain_statements(sql, rules):
        for start, statement in _read(sql, piece, rules):
            line += sql.count("\n", offset, start)
            offset = start
            statements.append(replace(statement, line=line, variables=variables))
    return ParsedScript(rules, _with_scratch_tables(statements))


def _read(sql: str, tokens: list[Token], rules: DialectRules) -> Iterator[tuple[int, Statement]]:
    whole = _statement(sql, tokens, rules)
    if whole.error and len(pieces := at_keywords(tokens, rules)) > 1:  # semicolons left out?
        parts = [(piece[0].start, _statement(sql, piece, rules)) for piece in pieces]
        if not any(statement.error for _, statement in parts):
            yield from parts
            return
    if len(whole.alterations) > 1 and whole.writes:  # each rename has a fate of its own
        yield from ((tokens[0].start, _altering(whole, (one,))) for one in whole.alterations)
    else:
        yield tokens[0].start, whole


def _statement(sql: str, tokens: Sequence[Token], rules: DialectRules) -> Statement:
    blank = Statement(sql[tokens[0].start : tokens[-1].end], line=0)
    tokens = _as_create(tokens)
    head = tokens[0].word
    try:
        if tokens[-1].kind is TokenKind.BROKEN:
            raise UnparsableError("a quote or comment is never closed")
        if (altered := alterations(tokens, rules)) is not None:
            return _altering(blank, altered)
        if head in _OPAQUE:
            return replace(blank, error=f"what {head} runs cannot be seen")
        if INCLUDE.match(blank.sql):
            return replace(blank, error="what the included file runs cannot be seen")
        if head == "LANGUAGE":  # all that is kept of such a routine
            return replace(blank, error="the routine is not written in SQL")
        if head in _INERT or _touches_no_table(tokens):
            return replace(blank, uses=_uses(Cursor(tokens, rules)))
        return _parsed(blank, parse(tokens, rules), rules)
    except UnreadableError as error:
        return replace(blank, error=str(error))
    except UnparsableError as error:
        return _salvaged(replace(blank, error=str(error)), tokens, rules)


def _salvaged(failed: Statement, tokens: Sequence[Token], rules: DialectRules) -> Statement:
    writes, creates = tuple(salvaged_writes(tokens, rules)), tokens[0].word == "CREATE"
    is_marked = any(token.word in TEMPORARY for token in tokens[1:4])
    return replace(
        failed,
        reads=tuple(salvaged_reads(tokens, rules)),
        writes=writes,
        creates=creates,
        temporary=(creates and is_marked) or _are_temporary(writes),
        is_query=not writes and tokens[0].word not in _INERT,
    )


def _are_temporary(names: Sequence[Name]) -> bool:
    """T-SQL's #table and @variable."""
    return any(name[-1].startswith(("#", "@")) for name in names)


def _as_create(tokens: Sequence[Token]) -> Sequence[Token]:
    """`ALTER VIEW v AS ...` and `DECLARE @t TABLE (...)` are CREATE in other words."""
    if tokens[0].word not in ("ALTER", "DECLARE"):
        return tokens
    create = tokens[0]._replace(text="CREATE", word="CREATE")
    words = [token.word for _, token in outermost(tokens)]
    if words[0] == "DECLARE" and "TABLE" in words[2:4]:
        table = words.index("TABLE", 2)
        return [create, tokens[table], tokens[1], *tokens[table + 1 :]]
    if "VIEW" in words[:3] and "AS" in words and any(t.word == "SELECT" for t in tokens):
        return [create, *tokens[1:]]
    return tokens


def _touches_no_table(tokens: Sequence[Token]) -> bool:
    if [token.word for token in tokens[:2]] == ["UPDATE", "STATISTICS"]:
        return all(token.word != "SET" for token in tokens)
    objects = (t.word for t in tokens[1:8] if t.word in {"TABLE", "VIEW", *_OBJECTS_WITHOUT_ROWS})
    return tokens[0].word == "CREATE" and next(objects, "") in _OBJECTS_WITHOUT_ROWS


def _uses(cursor: Cursor) -> tuple[str, Name] | None:
    if cursor.take("USE"):
        kind = cursor.peek().word if cursor.peek(1).word != "." and len(cursor.tokens) > 2 else ""
        cursor.index += bool(kind)
        if kind == "DATABASE":
            kind = ""
        return (kind, cursor.name()) if kind in ("", "CATALOG", "SCHEMA") else None
    if cursor.take("DATABASE"):  # Teradata's databases are schemas
        return "SCHEMA", cursor.name()
    if cursor.take("SET"):
        cursor.skip("LOCAL", "SESSION")
        if cursor.take("SEARCH_PATH") or cursor.take("SCHEMA"):
            cursor.skip("TO", "=")
            literal = cursor.peek().text.strip("'").partition(",")[0]
            name = cursor.name() or (literal,)
            return None if name[0].lower() in ("default", "$user", "") else ("SCHEMA", name)
    return None


def _altering(blank: Statement, altered: tuple[Alteration, ...]) -> Statement:
    reads: list[Name] = []
    writes: list[Name] = []
    for change in altered:
        if change.other and change.column is None:
            if change.action in ("rename", "swap"):
                reads.append(change.table)
                writes.append(change.other)
            if change.action in ("receive", "swap"):
                reads.append(change.other)
                writes.append(change.table)
    creates = any(change.action == "rename" for change in altered)
    return replace(
        blank, alterations=altered, reads=tuple(reads), writes=tuple(writes), creates=creates
    )


def _parsed(blank: Statement, tree: exp.Expr, rules: DialectRules) -> Statement:
    if not isinstance(tree, _TREES):
        raise UnparsableError("it is not a statement")
    tables, ctes = [], set()
    for node in tree.find_all(exp.Table, exp.CTE):
        if isinstance(node, exp.Table):
            tables.append(node)
        else:
            ctes.add(node.alias.lower())
    targets = targets_of(tree)
    is_query = isinstance(tree, exp.Query | exp.Values | exp.Pivot) and not targets
    creates = isinstance(tree, exp.Create | exp.Cache | exp.Query) and not is_query
    targets += [table for inner in writing_ctes(tree) for table in targets_of(inner)]
    written = {id(table) for table in targets}
    names = (
        table_name(table, rules)
        for table in tables
        if id(table) not in written and (table.db or not _is_cte(table, ctes))
    )
    writes = tuple(filter(None, (table_name(table, rules) for table in targets)))
    return replace(
        blank,
        tree=tree,
        reads=tuple(dict.fromkeys(filter(None, names))),
        writes=writes,
        creates=creates,
        temporary=is_temporary(tree) or _are_temporary(writes),
        is_query=is_query,
    )


def _is_cte(table: exp.Table, ctes: set[str]) -> bool:
    name = table.name.lower()
    if name not in ctes:
        return False
    holder = table.find_ancestor(exp.CTE)  # in `WITH a AS (SELECT * FROM a)` the second is a table
    return not holder or holder.alias.lower() != name or isinstance(holder.this, exp.Union)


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
