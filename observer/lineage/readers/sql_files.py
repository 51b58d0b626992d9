"""Lineage from SQL files."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from observer.config.lineage import SqlSource
from observer.lineage.readers.source import Batch, LineageReader, SourceContext, file_stamp
from observer.lineage.readers.statements import MAX_SQL_BYTES, check_dialect
from observer.model.claims import Claim, Place, Script, Unit
from observer.model.errors import InputError
from observer.model.names import join_name
from observer.system.files import find_files, read_text

_ORDER = re.compile(r"^\d{1,3}[_-](?=.)")  # as in 01_orders.sql
# These say what the file is to its table, which the folder names: mart/fees/query.sql.
_ROLES = {
    "query", "view", "select", "model", "main", "index", "init", "script", "table", "definition",
    "materialized_view",
}  # fmt: skip


class SqlFiles(LineageReader):
    def __init__(self, entry: SqlSource, context: SourceContext) -> None:
        self.entry = entry
        self.context = context
        self.connection = context.settings.connection_of(entry.connection)
        self.id = f"sql:{self.connection}:{context.shown(entry.path)}"

    def stamp(self) -> str:
        return file_stamp(self._files, self.entry.dialect, self.entry.default_schema)

    def read(self, known: Mapping[str, Unit]) -> Batch:
        if self.entry.dialect:
            check_dialect(self.entry.dialect)
        claims, errors = {}, []
        for path in self._files:
            key = self.context.shown(path)
            try:
                claims[key] = self._claim(path, key)
            except InputError as error:
                errors.append(str(error))
                if key in known:
                    claims[key] = known[key].claim
        return Batch(claims, errors)

    @cached_property
    def _files(self) -> list[Path]:
        files = find_files(self.entry.path, (".sql",))
        if not files and not self.entry.path.is_dir():
            raise InputError(f"{self.entry.path}: there are no SQL files here")
        return files

    @cached_property
    def _stems(self) -> Counter[str]:
        return Counter(path.stem for path in self._files)

    @cached_property
    def _root(self) -> Path:
        """The folder that the entry names, before any glob."""
        return next(path for path in (self.entry.path, *self.entry.path.parents) if path.is_dir())

    def _claim(self, path: Path, location: str) -> Claim:
        shown = Path(location)
        stem, folder = _ORDER.sub("", shown.stem), _ORDER.sub("", path.parent.name)
        depth = len(path.parts) - len(self._root.parts) - 1  # how many folders lie between
        by_folder = join_name(*[path.parent.parent.name] * (depth > 1), folder)
        is_shared = self._stems[path.stem] > 1
        others = (join_name(folder, stem), by_folder) if is_shared and "." not in stem else ()
        schemas = (self.entry.default_schema or "", join_name(shown.parent.name))
        script = Script(
            text=read_text(path, MAX_SQL_BYTES),
            homes=tuple(Place(schema, self.connection) for schema in schemas),
            dialect=self.entry.dialect,
            target=Place(
                by_folder if depth > 0 and stem.lower() in _ROLES else stem, self.connection
            ),
            other_targets=tuple(Place(name, self.connection) for name in others),
        )
        return Claim("sql", location, script)
