"""The JSON that commands print, the API serves and webhooks carry. Its fields are public."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from observer.model.catalog import Catalog
from observer.model.claims import Unresolved
from observer.model.findings import Anomaly, OperationalError
from observer.model.incidents import Affected, Incident, SilenceGroup
from observer.model.reliability import Reliability, Scorecard
from observer.model.scans import Segment

Json = dict[str, Any]


def incident_json(incident: Incident, catalog: Catalog) -> Json:
    diagnosis = incident.diagnosis
    runner_up = diagnosis.runner_up
    return {
        "id": incident.id,
        "status": incident.status.value,
        "severity": diagnosis.severity.value,
        "opened_at": time_json(incident.opened_at),
        "resolved_at": time_json(incident.resolved_at),
        "muted_until": time_json(incident.muted_until),
        "merged_into": incident.merged_into,
        "resolution": incident.resolution and incident.resolution.value,
        "root_cause": _anomaly_json(diagnosis.root, catalog)
        | {"owners": list(diagnosis.owners), "evidence": list(diagnosis.evidence)},
        "runner_up": asset_json(runner_up, catalog) if runner_up else None,
        "symptoms": [_anomaly_json(symptom, catalog) for symptom in diagnosis.symptoms],
        "blast_radius": [affected_json(each, catalog) for each in diagnosis.blast_radius],
        "timeline": [
            {"at": time_json(e.at), "type": e.news.value, "text": e.in_full, "actor": e.actor}
            for e in incident.history
        ],
    }


def silence_json(silence: SilenceGroup, catalog: Catalog) -> Json:
    terms, assets = silence.terms, silence.assets
    return {
        "id": terms.id,
        "asset": silence.name(catalog),
        "asset_id": assets[0] if len(assets) == 1 else None,
        "assets": [catalog.display(asset) for asset in assets],
        "start": time_json(terms.start),
        "end": time_json(terms.end),
        "reason": terms.reason,
        "actor": terms.actor,
    }


def reliability_json(found: Reliability, catalog: Catalog) -> Json:
    return {
        "since": time_json(found.since),
        "until": time_json(found.until),
        "total": _scorecard_json(found.total),
        "owners": [{"owner": k} | _scorecard_json(card) for k, card in found.owners.items()],
        "tables": [asset_json(k, catalog) | _scorecard_json(c) for k, c in found.tables.items()],
        "noisiest": [asdict(check) | {"owners": list(check.owners)} for check in found.noisiest],
    }


def affected_json(affected: Affected, catalog: Catalog) -> Json:
    return asset_json(affected.asset, catalog) | {
        "type": affected.type,
        "columns": list(affected.columns),
        "owners": list(affected.owners),
        "hops": affected.hops,
        "path": [catalog.display(asset) for asset in affected.path],
        "assumed": affected.assumed,
    }


def errors_json(errors: Iterable[OperationalError], catalog: Catalog) -> list[Json]:
    return [
        asset_json(error.asset, catalog)
        | {"connection": error.connection, "message": error.message}
        for error in errors
    ]


def unresolved_json(spots: Iterable[Unresolved], catalog: Catalog) -> list[Json]:
    return [
        asset_json(spot.asset, catalog)
        | {"location": spot.location, "line": spot.line, "reason": spot.reason}
        for spot in spots
    ]


def asset_json(asset: str | None, catalog: Catalog) -> Json:
    return {"asset": asset and catalog.display(asset), "asset_id": asset}


def time_json(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def _scorecard_json(card: Scorecard) -> Json:
    times = {"acknowledge": card.time_to_acknowledge, "resolve": card.time_to_resolve}
    return {
        "healthy_share": card.healthy_share,
        "incidents": card.incidents,
        "noise_share": card.noise_share,
    } | {f"seconds_to_{k}": None if t is None else t.total_seconds() for k, t in times.items()}


def _anomaly_json(anomaly: Anomaly, catalog: Catalog) -> Json:
    return asset_json(anomaly.asset, catalog) | {
        "column": anomaly.column,
        "job": anomaly.job,
        "kind": anomaly.shown_kind,
        "check": anomaly.name,
        "segment": _segment_json(anomaly.segment),
        "field": anomaly.field,
        "query": anomaly.query,
        "summary": anomaly.summary,
        "since": time_json(anomaly.since),
    }


def _segment_json(segment: Segment | None) -> Json | None:
    if segment is None:
        return None
    return {"column": segment.dimension.name, "value": None if segment.hidden else segment.value}
