"""The query by which dbt tells when a source was last loaded."""

import re

from observer.model.errors import InputError
from observer.model.lineage import LoadedAt
from observer.model.tables import Table
from observer.warehouse.conditions import check_where
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql.source import relation

_THIS = re.compile(r"\{\{\s*this\s*\}\}")


def loaded_at_query(engine: Engine, table: Table, stated: LoadedAt) -> str:
    source = relation(engine, table, None)
    if stated.query:
        query = _THIS.sub(lambda _: source, stated.query).strip().rstrip(";")
        value, rest = f"({query}\n)", ""
    else:
        where = stated.where and check_where(stated.where, engine.dialect)
        value = f"MAX({stated.expression}\n)"
        rest = f" FROM {source} WHERE {where}" if where else f" FROM {source}"
    if "{{" in value + rest:
        raise InputError(
            "the freshness of its dbt source holds a template, which cannot be run here"
        )
    check_where(f"{value} IS NULL", engine.dialect)
    return f"SELECT {engine.fetched_time.format(value)} AS observer_probe{rest}"
