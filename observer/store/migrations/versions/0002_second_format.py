"""The second format of the store. Each subject has a module in `second_format`."""

from observer.store.migrations.second_format import (
    checks,
    errors,
    lineage,
    messages,
    runs,
    silences,
    timelines,
)

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    checks.upgrade()
    errors.upgrade()
    lineage.upgrade()
    messages.upgrade()
    silences.upgrade()
    timelines.upgrade()
    runs.upgrade()
