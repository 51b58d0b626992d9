"""Names that stand for something else: partitions, synonyms and external stages."""

from collections.abc import Sequence
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, whole_name
from observer.lineage.sql.read.forms.locations import location
from observer.lineage.sql.read.lexer import Cursor, Token


class Alias(NamedTuple):
    name: Name
    meaning: Name
    is_stage: bool = False


def alias_of(tokens: Sequence[Token], rules: DialectRules) -> Alias | None:
    cursor = Cursor(tokens[:200], rules)
    if cursor.take("ALTER", "TABLE"):
        cursor.skip_if_exists()
        cursor.skip("ONLY")
        whole = cursor.name()
        is_attached = cursor.take("ATTACH", "PARTITION") and rules.name != "clickhouse"
        return _alias(cursor.name(), whole) if is_attached else None
    if not cursor.take("CREATE"):
        return None
    cursor.skip("OR", "REPLACE", "PUBLIC", "UNLOGGED", "FOREIGN", "TEMP", "TEMPORARY")
    kind = cursor.peek().word
    cursor.index += 1
    cursor.skip_if_exists()
    name = cursor.name()
    if (kind == "TABLE" and cursor.take("PARTITION", "OF")) or (
        kind == "SYNONYM" and cursor.take("FOR")
    ):
        return _alias(name, whole_name(cursor.name(), rules))
    if kind == "STAGE" and cursor.seek("URL") and cursor.take("="):
        return _alias(name, location(cursor), is_stage=True)
    return None


def _alias(name: Name, meaning: Name, is_stage: bool = False) -> Alias | None:
    return Alias(name, meaning, is_stage) if name and meaning else None
