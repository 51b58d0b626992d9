"""One statement, parsed once, with the tables that it reads and writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, dotted, table_name
from observer.lineage.sql.read.clients import INCLUDE
from observer.lineage.sql.read.forms.aliases import Alias, alias_of
from observer.lineage.sql.read.forms.backing import backing_of, dictionary_query
from observer.lineage.sql.read.forms.calls import Call, call_of
from observer.lineage.sql.read.forms.ddl import Alteration, UnreadableError, alterations
from observer.lineage.sql.read.forms.semantic import semantic_view
from observer.lineage.sql.read.forms.transfers import Transfer, transfer_of
from observer.lineage.sql.read.forms.variables import Assignment
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    TokenKind,
    joined,
    statement_tokens,
)
from observer.lineage.sql.read.parse import UnparsableError, parse
from observer.lineage.sql.read.rewording import TEMPORARY
from observer.lineage.sql.read.routines import Routine
from observer.lineage.sql.read.salvage import salvaged_reads, salvaged_writes
from observer.lineage.sql.read.split import at_keywords
from observer.lineage.sql.read.targets import is_temporary, targets_of, writing_ctes
from observer.lineage.sql.read.verbs import in_usual_words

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
    "SIGNAL", "UNLOAD", "UNTIL", "WAITFOR", "REVERT", "DBCC", "RECONFIGURE", "SYSTEM", "SAVE",
    "ENABLE", "DISABLE", "KILL", "REPAIR", "COMPUTE", "INVALIDATE", "CLEAR", "RM", "LS",
}  # fmt: skip
_OPAQUE = {"CALL", "EXEC", "EXECUTE", "DO"}
_OBJECTS_WITHOUT_ROWS = {
    "DATABASE", "DOMAIN", "EXTENSION", "FORMAT", "FUNCTION", "INDEX", "MACRO", "POLICY",
    "PROCEDURE", "ROLE", "RULE", "SCHEMA", "SECRET", "SEQUENCE", "SERVER", "STAGE", "STATISTICS",
    "TAG", "TRIGGER", "TYPE", "USER", "WAREHOUSE", "AGGREGATE", "CAST", "OPERATOR", "PUBLICATION",
    "SYNONYM", "LOGIN", "INTEGRATION", "CATALOG", "VOLUME", "CREDENTIAL", "SOURCE", "KEY", "SCHEME",
    "COLLATION", "MAPPING", "AUDIT", "CERTIFICATE", "TABLESPACE", "GROUP", "CONNECTION",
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
    routine: Routine | None = None  # the one that it stands in
    call: Call | None = None  # `error` holds until the procedure is found
    alias: Alias | None = None
    copies: tuple[Name, ...] = ()  # its target takes all their rows, with no query between
    assigns: tuple[str, ...] = ()  # the variables that take the columns of its query
    exports: Name = ()  # where the rows of its query go


def read_statement(
    sql: str, tokens: list[Token], rules: DialectRules
) -> Iterator[tuple[int, Statement]]:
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
        if rules.transact and whole.writes and (output := _output(tokens, whole.writes[0], rules)):
            yield (
                tokens[0].start,
                replace(_statement(output, statement_tokens(output, rules), rules), sql=whole.sql),
            )


def _output(tokens: list[Token], changed: Name, rules: DialectRules) -> str | None:
    """T-SQL's `OUTPUT inserted.a INTO t (b)` as a statement of its own."""
    cursor = Cursor(tokens, rules)
    if not cursor.seek("OUTPUT"):
        return None
    start = cursor.index
    if not cursor.seek("INTO"):
        return None
    into = cursor.index
    cursor.name()
    cursor.group()
    table = ".".join(
        part if part[0] in "@#" else f"[{part.replace(']', ']]')}]" for part in changed
    )
    target, items = joined(tokens[into : cursor.index]), joined(tokens[start : into - 1])
    return f"INSERT INTO {target} SELECT {items} FROM {table} AS inserted, {table} AS deleted"


def assigning(assignment: Assignment, rules: DialectRules) -> Statement:
    """One that does not parse leaves its variables as constants."""
    blank = Statement(joined(assignment.query), line=0)
    try:
        tree = parse(assignment.query, rules)
    except UnparsableError:
        return blank
    return (
        replace(blank, tree=tree, assigns=assignment.names)
        if isinstance(tree, exp.Query)
        else blank
    )


def _statement(sql: str, tokens: Sequence[Token], rules: DialectRules) -> Statement:
    blank = Statement(sql[tokens[0].start : tokens[-1].end], line=0)
    tokens = in_usual_words(tokens, rules)
    try:
        if tokens[-1].kind is TokenKind.BROKEN:
            raise UnparsableError("a quote or comment is never closed")
        if alias := alias_of(tokens, rules):
            return replace(blank, alias=alias)
        if (altered := alterations(tokens, rules)) is not None:
            return _altering(blank, altered)
        if transfer := transfer_of(tokens, rules):
            return _transferring(blank, transfer, rules)
        if copies := backing_of(tokens, rules):
            blank = replace(blank, copies=copies)
        return _without_tree(blank, tokens, rules) or _parsed(blank, _tree(tokens, rules), rules)
    except UnreadableError as error:
        return replace(blank, error=str(error))
    except UnparsableError as error:
        return _salvaged(replace(blank, error=str(error)), tokens, rules)


def _without_tree(
    blank: Statement, tokens: Sequence[Token], rules: DialectRules
) -> Statement | None:
    """A statement that needs no parser: it runs something else, or touches no table."""
    head = tokens[0].word
    if [token.word for token in tokens[:2]] in (["EXECUTE", "AS"], ["EXEC", "AS"]):
        return blank
    if (head not in _INERT or head == "PERFORM") and (call := call_of(tokens, rules)):
        if call.keeps_house:
            return blank
        error = None if head == "PERFORM" else f"what {dotted(call.name)} runs cannot be seen"
        return replace(
            blank,
            call=call,
            error=error,
            writes=(call.into,) if call.into else (),
            temporary=_are_temporary([call.into or ("",)]),
        )
    if head in _OPAQUE:
        return replace(blank, error=f"what {head} runs cannot be seen")
    if INCLUDE.match(blank.sql):
        return replace(blank, error="what the included file runs cannot be seen")
    if head == "LANGUAGE":  # all that is kept of such a routine
        return replace(blank, error="the routine is not written in SQL")
    if head == "CREATE" and _touches_no_table(tokens) and any(t.word == "CLONE" for t in tokens):
        return replace(blank, error="it copies a whole schema or database")
    if head in _INERT or _touches_no_table(tokens):
        return replace(blank, uses=_uses(Cursor(tokens, rules)))
    return None


def _tree(tokens: Sequence[Token], rules: DialectRules) -> exp.Expr:
    if tokens[0].word != "CREATE":
        return parse(tokens, rules)
    if any((a.word, b.word) == ("AS", "EXECUTE") for a, b in pairwise(tokens)):
        raise UnparsableError("what EXECUTE runs cannot be seen")
    if any(token.word == "DICTIONARY" for token in tokens[1:4]) and rules.name == "clickhouse":
        tokens = dictionary_query(tokens, rules)
    return semantic_view(tokens, rules) or parse(tokens, rules)


def _transferring(blank: Statement, transfer: Transfer, rules: DialectRules) -> Statement:
    target, sources, sql = transfer
    if not sql:
        if not target:
            raise UnreadableError("it does not name the table that it loads")
        return replace(blank, reads=sources, writes=(target,), copies=sources)
    try:
        query = _parsed(blank, parse(sql, rules), rules)
    except UnparsableError as error:
        query = _salvaged(replace(blank, error=str(error)), sql, rules)
    return replace(query, writes=(target,), exports=target, is_query=False) if target else query


def _salvaged(failed: Statement, tokens: Sequence[Token], rules: DialectRules) -> Statement:
    writes, creates = tuple(salvaged_writes(tokens, rules)), tokens[0].word == "CREATE"
    is_marked = any(token.word in TEMPORARY for token in tokens[1:4])
    return replace(
        failed,
        reads=(*salvaged_reads(tokens, rules), *failed.copies),
        writes=writes,
        creates=creates,
        temporary=(creates and is_marked) or _are_temporary(writes),
        is_query=not writes and tokens[0].word not in _INERT,
    )


def _are_temporary(names: Sequence[Name]) -> bool:
    """T-SQL's #table and @variable."""
    return any(name[-1].startswith(("#", "@")) for name in names)


def _touches_no_table(tokens: Sequence[Token]) -> bool:
    if [token.word for token in tokens[:2]] == ["UPDATE", "STATISTICS"]:
        return all(token.word != "SET" for token in tokens)
    kinds = {"TABLE", "VIEW", "DICTIONARY", "STREAM", "AS", *_OBJECTS_WITHOUT_ROWS}
    objects = (token.word for token in tokens[1:8] if token.word in kinds)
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
        reads=tuple(dict.fromkeys(filter(None, (*names, *blank.copies)))),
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
