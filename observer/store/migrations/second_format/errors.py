"""Operational errors were called troubles."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "observer_errors",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("errors", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("scope", name=op.f("pk_observer_errors")),
    )
    op.execute("INSERT INTO observer_errors SELECT scope, troubles FROM observer_troubles")
    op.drop_table("observer_troubles")
