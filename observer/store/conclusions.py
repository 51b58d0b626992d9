"""Whether diagnosis has seen all that was found. A replica may die between the two."""

import json
from collections.abc import Mapping
from uuid import uuid4

import sqlalchemy as sa

from observer.store.state import get_value, set_value

_NEWS, _NEWS_SEEN, _CONCLUSION = "news", "news_seen", "conclusion"
_ALARMS_SEEN = "alarms_seen"


def record_news(db: sa.Connection) -> None:
    set_value(db, _NEWS, uuid4().hex)


def latest_news(db: sa.Connection) -> str:
    return get_value(db, _NEWS) or ""


def record_conclusion(db: sa.Connection, news: str, alarms: Mapping[str, str]) -> None:
    """`news` is the latest as of reading the findings, and `alarms` are those that it saw."""
    set_value(db, _ALARMS_SEEN, json.dumps(alarms))
    set_value(db, _NEWS_SEEN, news)
    set_value(db, _CONCLUSION, uuid4().hex)


def alarms_seen(db: sa.Connection) -> dict[str, str]:
    return dict(json.loads(get_value(db, _ALARMS_SEEN) or "{}"))


def latest_conclusion(db: sa.Connection) -> str | None:
    """Changes with every conclusion, whichever process drew it."""
    return get_value(db, _CONCLUSION)


def has_unseen_news(db: sa.Connection) -> bool:
    return latest_news(db) != (get_value(db, _NEWS_SEEN) or "")
