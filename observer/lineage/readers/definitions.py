"""The routines and partitions in a connection's catalog, and tables that name their own source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from observer.lineage.readers.source import Batch, LineageReader, SourceContext
from observer.model.claims import Claim, Place, Script, Unit
from observer.model.fingerprints import fingerprint
from observer.model.lineage import Definition
from observer.model.names import join_name

ORIGIN = "catalog"


class CatalogDefinitions(LineageReader):
    def __init__(self, connection: str, context: SourceContext) -> None:
        self.id = f"{ORIGIN}:{connection}"
        self.connection = connection
        self._ask = context.definitions.get(connection)
        self._found: Sequence[Definition] | None = None

    def fetch(self, since: datetime | None) -> None:
        self._found = self._ask() if self._ask else None

    def stamp(self) -> str | None:
        return None if self._found is None else fingerprint(self._found)

    def read(self, known: Mapping[str, Unit]) -> Batch:
        overloads: dict[str, list[Definition]] = defaultdict(list)
        claims, parts = {}, []
        for each in self._found or ():
            name = join_name(*filter(None, (each.schema, each.name)))
            if each.kind == "routine":
                overloads[f"routine {name}"].append(each)
            elif each.kind == "partition":
                parts.append((Place(name, self.connection), Place(each.text, self.connection)))
            else:
                script = Script(each.text, (Place(join_name(each.schema), self.connection),))
                claims[f"table {name}"] = Claim(ORIGIN, f"table {name}", script)
        for key, routines in overloads.items():
            texts = tuple((each.name.lower(), each.text) for each in routines if each.text)
            claims[key] = Claim(ORIGIN, key, connection=self.connection, definitions=texts)
            if len(texts) < len(routines) and key in known:
                claims[key] = known[key].claim
        if parts:
            claims["partitions"] = Claim(ORIGIN, "partitions", parts=tuple(parts))
        return Batch(claims)
