"""The SQL that comes from the user. Each piece is one expression or query, and only reads."""

import re
from functools import lru_cache
from typing import NamedTuple

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from observer.model.errors import InputError

_STATEMENTS = (exp.DML, exp.DDL, exp.Command, exp.Drop, exp.Into, exp.Lock)


class UserSql(NamedTuple):
    text: str  # as it was written, less any comment or semicolon at its end
    tree: exp.Expr


@lru_cache(maxsize=4_096)
def read_sql(text: str, dialect: str | None, key: str, form: str) -> UserSql:
    """`key` is the setting that holds it, and `form` one of condition, aggregate and query."""

    def refusal(reason: str) -> InputError:
        shown = text if len(text) <= 80 else f"{text[:80]}…"
        return InputError(f"`{key}` must be one SQL {form}, and {shown!r} is not: {reason}")

    language, is_query = Dialect.get_or_raise(dialect), form == "query"
    try:
        tokens, parser = language.tokenize(text), language.parser()
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        if not tokens:
            raise refusal("it holds 0 statements")
        if tokens[0].token_type == TokenType.WHERE:
            raise refusal("leave out the word WHERE")
        parsed = (
            parser.parse(tokens, text)
            if is_query
            else parser.parse_into(exp.Condition, tokens, text)
        )
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise refusal(f"it goes wrong at {near!r}" if near else "it is not SQL") from None
    except SqlglotError:
        raise refusal("a quote or a comment is left open") from None
    except RecursionError:
        raise refusal("it is nested too deeply") from None
    if len(parsed) != 1 or (tree := parsed[0]) is None:
        raise refusal(f"it holds {len(parsed)} statements")
    if isinstance(tree, exp.Query) != is_query or tree.find(*_STATEMENTS):
        raise refusal("only a plain SELECT is allowed" if is_query else "it is a statement")
    if any(re.match(r"M?!", comment) for token in tokens for comment in token.comments):
        raise refusal("it has a comment that MySQL would run")
    if form == "aggregate" and not tree.find(exp.AggFunc, exp.Anonymous):
        raise refusal("it has no function such as sum or count")
    return UserSql(text[: tokens[-1].end + 1].strip(), tree)
