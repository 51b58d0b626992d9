"""Brings a store to this version's format."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from observer.model.errors import StoreError

if TYPE_CHECKING:
    from alembic.config import Config

VERSION_TABLE = "observer_version"
MIGRATIONS = Path(__file__).with_name("migrations")


def is_current(db: sa.Connection) -> bool:
    """Decided from the migrations' file names, which spares most commands importing alembic."""
    known = sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    if not sa.inspect(db).has_table(VERSION_TABLE):
        return False
    found = db.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if found is not None and found not in known:
        raise StoreError(
            f"the store has format {found}, written by a newer observer; this one reads up to "
            f"{known[-1]}. Nothing was changed. Upgrade observer to use it"
        )
    return bool(found == known[-1])


def upgrade(db: sa.Connection) -> None:
    from alembic import command

    command.upgrade(alembic_config(db), "head")


def alembic_config(db: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": db, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
