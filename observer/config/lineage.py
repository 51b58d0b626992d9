"""Settings of the sources of lineage."""

from typing import Annotated, Literal

from pydantic import Field

from observer.config.fields import Name, Names, RelativePath, Section


class SourceSettings(Section):
    connection: str | None = None


class SqlSource(SourceSettings):
    type: Literal["sql"]
    path: RelativePath
    """A file, folder or glob."""
    dialect: str | None = None
    """Left out: that of the connection."""
    default_schema: str | None = None


class DbtSource(SourceSettings):
    type: Literal["dbt"]
    path: RelativePath
    """The folder with manifest.json."""


class QueryLogSource(SourceSettings):
    type: Literal["query_log"]
    exclude: Names = ()


class ReplicaSource(SourceSettings):
    type: Literal["replica"]
    source: Name
    target: Name


class DeclaredSource(SourceSettings):
    type: Literal["declared"]
    source: Name
    target: Name


LineageSource = Annotated[
    SqlSource | DbtSource | QueryLogSource | ReplicaSource | DeclaredSource,
    Field(discriminator="type"),
]
