"""One dbt project from manifest to manifest: which are production's, and which models have gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from observer.lineage.readers.dbt.environments import Tables, is_production, schema_of
from observer.lineage.readers.dbt.manifest import BUILT, INVOCATION, Manifest, relation_name
from observer.lineage.readers.dbt.results import invocation_of, runs_of
from observer.lineage.readers.documents import Json, items, moment, text
from observer.lineage.readers.source import Batch
from observer.model.claims import Claim, Note, Place, Unit
from observer.model.findings import Notice
from observer.model.jobs import INVOCATION_PREFIX, Run
from observer.model.names import join_name, split_name

_GONE, _PASSED_OVER = "gone ", "passed over "  # how the keys of such claims begin
_NOTICE_LASTS = timedelta(days=2)
_MOST_KEPT = {_GONE: 2_000, _PASSED_OVER: 20}


@dataclass(frozen=True)
class Project:
    name: str
    known: Mapping[str, Unit]
    production: Sequence[str]  # its schemas, if the configuration states them
    now: datetime

    def read(self, manifest: Manifest, at: datetime) -> Batch:
        """A manifest from elsewhere changes nothing, except that its tables are not watched."""
        claims = {key: unit.claim for key, unit in self.known.items()}
        seen_at = {key: unit.seen_at for key, unit in self.known.items() if unit.seen_at}
        built = {key: place for key, place in manifest.places.items() if key.startswith(BUILT)}
        tables = {key: place.name for key, place in built.items()}
        if not self._is_production(tables, at):
            key = _PASSED_OVER + schema_of(tables)
            claims[key] = self._passed_over(manifest, built, claims.get(key))
            return Batch(_capped(claims), seen_at=seen_at)
        fresh = manifest.claims(self.known)
        in_use = set(manifest.places.values())
        left = {
            key: claim
            for key, claim in claims.items()
            if key.startswith((_GONE, _PASSED_OVER))
            and not any(note.place in in_use for note in claim.notes)
        }
        heirs = self._heirs(fresh)
        for key, place in self._places.items():
            if place not in in_use:
                heir = built.get(key) or built.get(heirs.get(key, ""))
                left[_GONE + place.name] = self._gone(claims[key], place, heir)
        return Batch(_capped(fresh | left), seen_at={INVOCATION: at}, renamed_jobs=heirs)

    def runs(self, results: Json, claims: Mapping[str, Claim], keep_values: bool) -> list[Run]:
        """`claims` are the project's, after the manifest that came with the results."""
        named = (
            (text(r, "unique_id"), text(r, "relation_name")) for r in items(results, "results")
        )
        tables = {
            k: t for k, name in named if k and k.startswith(BUILT) and (t := relation_name(name))
        }
        current = {key: place.name for key, place in _places(claims).items()}
        at = moment(results, "metadata", "generated_at") or self.now
        if self.is_passed_over(results, claims) or not is_production(
            tables, current, self.production, None, at
        ):
            return invocation_of(results, self.name, is_production=False)
        return runs_of(results, self.name, keep_values)

    @staticmethod
    def is_passed_over(artifact: Json, claims: Mapping[str, Claim]) -> bool:
        """Whether the command that wrote it also wrote a manifest that is not production's."""
        commands = {c.edition for key, c in claims.items() if key.startswith(_PASSED_OVER)}
        return text(artifact, "metadata", "invocation_id") in commands - {None}

    @property
    def _places(self) -> dict[str, Place]:
        return _places({key: unit.claim for key, unit in self.known.items()})

    def _is_production(self, tables: Tables, at: datetime) -> bool:
        known = {key: place.name for key, place in self._places.items()}
        last = self.known.get(INVOCATION)
        return is_production(tables, known, self.production, last.seen_at if last else None, at)

    def _heirs(self, fresh: Mapping[str, Claim]) -> dict[str, str]:
        """The new id of each model that has only been renamed: it has the same SQL or table."""
        new = {key: claim for key, claim in fresh.items() if key not in self.known and claim.script}
        by_mark = {mark: key for key, claim in new.items() for mark in _marks(claim)}
        gone = (key for key in self._places if key not in fresh)
        return {
            key: by_mark[mark]
            for key in gone
            for mark in _marks(self.known[key].claim)
            if mark in by_mark
        }

    def _gone(self, model: Claim, place: Place, heir: Place | None) -> Claim:
        fate = f"builds {_shown(heir)} in place of" if heir else "no longer builds"
        notice = self._notice(place.name, f"{fate} {_shown(place)}, which is no longer watched")
        notes = (Note(place, abandoned=True, successor=heir),)
        return Claim("dbt", model.location, notes=notes, database=model.database, notices=(notice,))

    def _passed_over(
        self, manifest: Manifest, built: Mapping[str, Place], earlier: Claim | None
    ) -> Claim:
        schema = schema_of({key: place.name for key, place in built.items()})
        summary = f"also runs in {schema}, which is not production and is passed over"
        places = set(built.values()) - set(self._places.values())
        places |= {note.place for note in earlier.notes if note.place} if earlier else set()
        return Claim(
            "dbt",
            "manifest.json",
            notes=tuple(Note(place, abandoned=True) for place in sorted(places)),
            notices=earlier.notices if earlier else (self._notice(schema, summary),),
            edition=manifest.invocation,
        )

    def _notice(self, topic: str, summary: str) -> Notice:
        job = INVOCATION_PREFIX + self.name
        return Notice(None, topic, f"{job} {summary}", job, self.now + _NOTICE_LASTS)


def _places(claims: Mapping[str, Claim]) -> dict[str, Place]:
    """Of the models, by their ids."""
    models = ((key, claim.notes) for key, claim in claims.items() if key.startswith(BUILT))
    return {key: notes[0].place for key, notes in models if notes and notes[0].place}


def _marks(model: Claim) -> tuple[object, ...]:
    return (model.script.text, model.script.target) if model.script else ()


def _shown(place: Place) -> str:
    return join_name(*split_name(place.name)[-2:])


def _capped(claims: dict[str, Claim]) -> dict[str, Claim]:
    """Without the oldest of those that are only remembered."""
    for prefix, most in _MOST_KEPT.items():
        kept = [key for key in claims if key.startswith(prefix)]
        for key in sorted(kept, key=lambda key: str(claims[key].notices[0].until))[:-most]:
            del claims[key]
    return claims
