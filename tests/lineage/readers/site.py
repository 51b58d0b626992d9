"""A configuration folder with a store, and a catalog that tests change at will."""

from datetime import UTC, datetime, timedelta

from observer.config.settings import Settings
from observer.lineage.intake import ingest_events
from observer.lineage.loading import lineage_version, load_lineage
from observer.lineage.refresh import refresh_lineage
from observer.model.catalog import Catalog
from observer.model.names import TableName, split_connection, split_name
from observer.model.tables import Column, Family, Table
from observer.store.schema import metadata
from observer.warehouse.connection import offline_defaults

START = datetime(2025, 3, 3, 6, tzinfo=UTC)


class Site:
    def __init__(self, folder, store):
        self.folder, self.store = folder, store
        self.config = {"connections": {"wh": {"url": "postgresql://db.internal/shop"}}}
        self.tables = {}
        self.logs = {}
        self.definitions = []
        self.now = START

    @property
    def settings(self):
        config = {**self.config, "_files": [self.folder / "observer.yml"]}
        return Settings.model_validate(config, context={"folder": self.folder})

    @property
    def catalog(self):
        defaults = {name: offline_defaults(c) for name, c in self.settings.connections.items()}
        return Catalog(self.tables.values(), defaults)

    def table(self, name, columns, definition=None):
        connection, dotted = split_connection(name)
        connection = connection or "wh"
        parts = (self.catalog.defaults[connection].catalog, *split_name(dotted))[-3:]
        described = tuple(Column(column, "text", Family.TEXT) for column in columns.split())
        self.tables[name] = Table(
            TableName(connection, *parts), described, bool(definition), definition
        )

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def models(self, **files):
        self.config.setdefault("lineage", [{"type": "sql", "path": "models"}])
        for name, sql in files.items():
            self.write(f"models/{name}.sql", sql)

    def send(self, *events, keep_values=True):
        return ingest_events(self.store, events, keep_values=keep_values, now=self.now)

    def refresh(self, after=timedelta(hours=1)):
        self.now += after
        definitions = {"wh": lambda: self.definitions}
        refresh_lineage(self.settings, self.store, self.catalog, self.now, self.logs, definitions)
        with self.store.read() as db:
            self.lineage = load_lineage(db)
            self.version = lineage_version(db)
        self.graph = self.lineage.graph
        return self

    def edges(self):
        """Table edges by their shown names, with `?` after those that are partial."""
        show = self.catalog.display
        return {
            f"{show(source)} > {show(target)}" + "?" * read.partial
            for source, target, read in self.graph.network.edges(data="input")
        }

    def columns(self, target=None):
        """Column edges. An edge that carries no value ends in its role."""
        show = self.catalog.display
        return {
            f"{show(source, edge.source)} > {show(reader, edge.target)}"
            + ("" if edge.role.carries_value else f" ({edge.role})")
            for source, reader, read in self.graph.network.edges(data="input")
            for edge in read.columns
            if target in (None, show(reader))
        }

    def derivation(self, target):
        (found,) = self.graph.derivations[f"wh:shop.{target}"]
        return found

    def stored_text(self):
        with self.store.read() as db:
            tables = (table.name for table in metadata.tables.values())
            return repr([db.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables])
