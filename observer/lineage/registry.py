"""Every source of lineage. A new one is a file of its own and a line here."""

from collections.abc import Callable, Mapping
from typing import Any

from observer.lineage.readers.dbt.artifacts import DbtFolder
from observer.lineage.readers.definitions import CatalogDefinitions
from observer.lineage.readers.query_log import QueryLog
from observer.lineage.readers.source import LineageReader, SourceContext
from observer.lineage.readers.sql_files import SqlFiles
from observer.lineage.readers.views import Views
from observer.lineage.resolve.replicas import replicas
from observer.lineage.resolve.stated import Known, declared_edges, exposures, job_outputs
from observer.model.claims import Facts

# By the `type` of an entry under `lineage:`.
READ: Mapping[str, Callable[[Any, SourceContext], LineageReader]] = {
    "sql": SqlFiles,
    "dbt": DbtFolder,
    "query_log": QueryLog,
}

_ALWAYS_READ: tuple[Callable[[str, SourceContext], LineageReader], ...] = (
    Views,
    CatalogDefinitions,
)

# These need nothing but the configuration. Each may name what those before it have found.
STATED: Mapping[str, Callable[[Known], Facts]] = {
    "declared": declared_edges,
    "replica": replicas,
    "exposures": exposures,
    "jobs": job_outputs,
}


def sources_of(context: SourceContext) -> list[LineageReader]:
    settings = context.settings
    listed = [READ[entry.type](entry, context) for entry in settings.lineage if entry.type in READ]
    catalogs = [read(name, context) for name in settings.connections for read in _ALWAYS_READ]
    return list({source.id: source for source in (*listed, *catalogs)}.values())
