"""The `where` of a table: the only SQL that comes from the user."""

import re
from functools import lru_cache

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from observer.model.errors import InputError

_STATEMENTS = (exp.DML, exp.DDL, exp.Command, exp.Drop, exp.Into)


@lru_cache(maxsize=4_096)
def check_where(text: str, dialect: str | None) -> str:
    """The condition as it was written, less any comment or semicolon at its end."""
    language = Dialect.get_or_raise(dialect)
    try:
        tokens = language.tokenize(text)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        if tokens and tokens[0].token_type == TokenType.WHERE:
            raise _refusal(text, "leave out the word WHERE")
        parsed = language.parser().parse_into(exp.Condition, tokens, text) if tokens else []
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise _refusal(text, f"it goes wrong at {near!r}" if near else "it is not SQL") from None
    except SqlglotError:
        raise _refusal(text, "a quote or a comment is left open") from None
    except RecursionError:
        raise _refusal(text, "it is nested too deeply") from None
    if len(parsed) != 1 or parsed[0] is None:
        raise _refusal(text, f"it holds {len(parsed)} statements")
    if isinstance(parsed[0], exp.Query) or parsed[0].find(*_STATEMENTS):
        raise _refusal(text, "it is a statement")
    if any(re.match(r"M?!", comment) for token in tokens for comment in token.comments):
        raise _refusal(text, "it has a comment that MySQL would run")
    return text[: tokens[-1].end + 1].strip()


def _refusal(text: str, reason: str) -> InputError:
    shown = text if len(text) <= 80 else f"{text[:80]}…"
    return InputError(f"`where` must be one SQL condition, and {shown!r} is not: {reason}")
