"""A claim for each model, seed, snapshot, source and exposure of a manifest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from observer.lineage.readers.dbt import properties
from observer.lineage.readers.dbt.keys import keys
from observer.lineage.readers.dbt.templates import render
from observer.lineage.readers.documents import Json, at, items, mapping, text, texts
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.claims import DBT, Build, Claim, Dependency, Note, Place, Script, Unit
from observer.model.errors import InputError
from observer.model.findings import Notice
from observer.model.fingerprints import fingerprint
from observer.model.jobs import INVOCATION_PREFIX
from observer.model.lineage import FRESHNESS, DataTest, Exposure
from observer.model.names import join_name

BUILT = ("model", "seed", "snapshot")
TESTS = ("test", "unit_test")
INVOCATION = "invocation"  # the key of the claim about the project as a whole

_SECTIONS = (
    "nodes",
    "sources",
    "exposures",
    "metrics",
    "semantic_models",
    "saved_queries",
    "unit_tests",
)
_PART = r'"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[\w$-]+'
_RELATION = re.compile(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}")


class Manifest:
    def __init__(self, document: Json, connection: str | None) -> None:
        if not isinstance(document.get("nodes"), dict) or "metadata" not in document:
            raise InputError("this is not a dbt manifest: it has no `nodes` or no `metadata`")
        self.project = text(document, "metadata", "project_name") or ""
        self.invocation = text(document, "metadata", "invocation_id")
        self._adapter = text(document, "metadata", "adapter_type") or ""
        self._home = Place("", connection, "" if connection else DBT + self._adapter)
        self._groups = {text(g, "name"): g for g in mapping(document, "groups").values()}
        self._nodes: dict[str, Json] = {
            key: node
            for section in _SECTIONS
            for raw_key, node in mapping(document, section).items()
            if (key := text(raw_key)) and isinstance(node, dict)
        }
        self.places = {
            key: self._home._replace(name=name)
            for key, node in self._nodes.items()
            if (name := _table(node))
        }
        used = Counter(
            text(self._nodes[key], "database") for key in self.places if key.startswith(BUILT)
        )
        self._database = max(used, key=lambda name: used[name], default=None)
        self._tests: dict[str | None, dict[str, Json]] = defaultdict(dict)
        for key, node in self._nodes.items():
            if node.get("resource_type") in TESTS:
                self._tests[self._tested_table(key, node)][key] = node

    def claims(self, known: Mapping[str, Unit]) -> dict[str, Claim]:
        claims = {}
        for key, node in self._nodes.items():
            if node.get("resource_type") == "exposure":
                claims[key] = self._exposure(key, node)
            elif key in self.places and node.get("resource_type") == "source":
                claims[key] = self._source(key, node)
            elif key in self.places:
                claims[key] = self._model(key, node, known[key].claim if key in known else None)
        built = sorted(place for key, place in self.places.items() if key.startswith(BUILT))
        job = INVOCATION_PREFIX + self.project
        whole = Claim(
            "dbt", "manifest.json", job=job, database=self._database, outputs=tuple(built)
        )
        return claims | {INVOCATION: whole}

    def _tested_table(self, key: str, test: Json) -> str | None:
        """A test of a source is attached to nothing, and one of an ephemeral model to no table."""
        named = [*texts(test, "depends_on", "nodes"), *texts(test, "attached_node")]
        return next((k for k in (*reversed(named), *self._parents(key)) if k in self.places), None)

    def _data_tests(self, key: str, node: Json) -> Iterator[DataTest]:
        for job, test in self._tests[key].items():
            is_own = text(test, "attached_node") in (key, None)
            column = (text(test, "column_name") or "").strip('"`') if is_own else ""
            generic = text(test, "test_metadata", "name")
            yield DataTest(job, text(test, "name") or job, generic, column or None)
        if properties.max_age_seconds(node):
            yield DataTest(key, "source freshness", FRESHNESS)

    def _claim(self, key: str, notes: tuple[Note, ...]) -> Claim:
        location = text(self._nodes[key], "original_file_path") or key
        return Claim("dbt", location, notes=notes, database=self._database)

    def _note(self, key: str, node: Json) -> Note:
        return Note(
            self.places[key],
            owners=properties.owners(node, self._groups),
            tags=properties.tags(node),
            timestamp=properties.loaded_at(node),
            max_age_seconds=properties.max_age_seconds(node),
            keys=keys(
                node,
                (t for t in self._tests[key].values() if t.get("attached_node") in (key, None)),
            ),
            loaded_at=properties.loaded_at_sql(node, is_trusted=self._home.connection is not None),
            tests=tuple(self._data_tests(key, node)),
        )

    def _source(self, key: str, node: Json) -> Claim:
        note = self._note(key, node)
        claim = self._claim(key, (note,))
        if note.loaded_at == properties.loaded_at_sql(node, is_trusted=True):
            return claim
        summary = (
            f"{key} dates its loads by SQL, which is not run for artifacts that are sent;"
            " run `dbt source freshness` and send sources.json too"
        )
        notice = Notice(None, key, summary, INVOCATION_PREFIX + self.project)
        return replace(claim, notices=(notice,))

    def _exposure(self, key: str, node: Json) -> Claim:
        name = text(node, "name") or key
        kind = text(node, "type") or "dashboard"
        return replace(
            self._claim(key, (Note(None, owners=properties.contact(node.get("owner"))),)),
            exposure=Exposure(
                EXPOSURE_PREFIX + name,
                name,
                "ml_model" if kind == "ml" else kind,
                text(node, "url"),
                label=text(node, "label"),
            ),
            builds=(Build(None, self._links(key)),),
        )

    def _model(self, key: str, node: Json, earlier: Claim | None) -> Claim:
        note, links = self._note(key, node), self._links(key)
        ancestors = [
            self._nodes[k].get("checksum") for k in self._parents(key) if k not in self.places
        ]
        edition = fingerprint(
            node.get("checksum"), text(node, "raw_code"), ancestors, note.place, links
        )
        sql, unresolved = self._sql(
            key, node, earlier if earlier and earlier.edition == edition else None
        )
        documented = tuple(filter(None, map(text, mapping(node, "columns"))))
        return replace(
            self._claim(key, (note,)),
            script=Script(sql, (self._home,), self._adapter, note.place, rendered=True)
            if sql
            else None,
            builds=(Build(note.place, links, () if sql else documented, unresolved),),
            job=key,
            job_owners=note.owners,
            edition=edition,
        )

    def _sql(self, key: str, node: Json, unchanged: Claim | None) -> tuple[str | None, str | None]:
        """Its SQL, or why there is none. A manifest holds only what its own command compiled."""
        if node.get("resource_type") == "seed":
            return None, None
        if node.get("language") == "python":
            return None, "it is a Python model"
        sql = text(node, "compiled_code") or text(node, "compiled_sql")
        if sql is None and unchanged and unchanged.script:
            sql = unchanged.script.text
        sql = sql or render(key, self._nodes)
        return sql, None if sql else "dbt has not compiled it; run `dbt compile`"

    def _links(self, key: str) -> tuple[Dependency, ...]:
        tables = {self.places[parent] for parent in self._parents(key) if parent in self.places}
        return tuple(Dependency(place) for place in sorted(tables))

    def _parents(self, key: str) -> Iterator[str]:
        """Up to the nearest tables, through ephemeral models, metrics and the like."""
        seen, waiting = {key}, [key]
        while waiting:
            for parent in texts(self._nodes[waiting.pop()], "depends_on", "nodes"):
                if parent in self._nodes and parent not in seen:
                    seen.add(parent)
                    yield parent
                    if parent not in self.places:
                        waiting.append(parent)


def catalog_claims(document: Json, connection: str | None) -> dict[str, Claim]:
    """The columns that catalog.json lists, which let `*` expand with no warehouse at hand."""
    home = Place("", connection, "" if connection else DBT)
    entries = {**mapping(document, "sources"), **mapping(document, "nodes")}
    used = Counter(text(e, "metadata", "database") for e in mapping(document, "nodes").values())
    database = max(used, key=lambda name: used[name], default=None)
    claims = {}
    for key, entry in entries.items():
        parts = [text(entry, "metadata", part) for part in ("database", "schema", "name")]
        columns = sorted(mapping(entry, "columns").values(), key=properties.position)
        if parts[-1]:
            place = home._replace(name=join_name(*filter(None, parts)))
            note = Note(place, columns=texts([at(column, "name") for column in columns]))
            claims[f"catalog {text(key)}"] = Claim(
                "dbt", "catalog.json", notes=(note,), database=database
            )
    return claims


def _table(node: Json) -> str | None:
    kind = node.get("resource_type")
    if kind not in (*BUILT, "source") or at(node, "config", "materialized") == "ephemeral":
        return None
    if name := relation_name(text(node, "relation_name")):
        return name
    # An external source has a path or a function call there.
    table = text(node, "alias") or text(node, "identifier") or text(node, "name")
    return table and join_name(*texts([*items(node, "database"), *items(node, "schema"), table]))


def relation_name(quoted: str | None) -> str | None:
    if not quoted or not _RELATION.fullmatch(quoted):
        return None
    return join_name(*(part for raw in re.findall(_PART, quoted) for part in _unquoted(raw)))


def _unquoted(part: str) -> list[str]:
    if part[0] == "`":
        return part[1:-1].split(".")
    return [part[1:-1].replace('""', '"') if part[0] in '"[' else part]
