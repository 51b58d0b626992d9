"""Lineage from the view definitions in a connection's catalog."""

from collections.abc import Mapping

from observer.lineage.readers.source import Batch, LineageReader, SourceContext
from observer.model.claims import Claim, Place, Script, Unit
from observer.model.fingerprints import fingerprint
from observer.model.names import join_name
from observer.model.tables import Table

# These engines write out a definition for the session that asks, not for the view's own schema.
_RELATIVE_TO_SESSION = ("postgres", "redshift")


class Views(LineageReader):
    def __init__(self, connection: str, context: SourceContext) -> None:
        self.id = f"views:{connection}"
        self.connection = connection
        self.catalog = context.catalog
        self.tables = [t for t in self.catalog.tables.values() if t.name.connection == connection]

    def stamp(self) -> str | None:
        if not self.tables:
            return None  # no catalog at hand, which does not mean that the views are gone
        return fingerprint(sorted((t.name, t.definition) for t in self.tables if t.definition))

    def read(self, known: Mapping[str, Unit]) -> Batch:
        return Batch({t.id: self._claim(t, t.definition) for t in self.tables if t.definition})

    def _claim(self, view: Table, definition: str) -> Claim:
        homes = (Place(join_name(*view.name[1:3]), self.connection), Place("", self.connection))
        if self.catalog.defaults[self.connection].dialect in _RELATIVE_TO_SESSION:
            homes = homes[1], homes[0]
        target = Place(join_name(*view.name[1:]), self.connection)
        location = f"view {self.catalog.display(view.id)}"
        return Claim("view", location, Script(definition, homes, target=target))
