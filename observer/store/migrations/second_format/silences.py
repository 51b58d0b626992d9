"""Silences get ids. The rows that one command made share one."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.execute(
        'CREATE TABLE observer_numbered AS SELECT asset, start, "end", reason,'
        ' dense_rank() OVER (ORDER BY start, "end", reason) AS id FROM observer_silences'
    )
    op.drop_table("observer_silences")
    op.create_table(
        "observer_silences",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("start", sa.DateTime(), nullable=False),
        sa.Column("end", sa.DateTime(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("pattern", sa.Text()),
        sa.Column("actor", sa.Text()),
        sa.PrimaryKeyConstraint("id", "asset", name=op.f("pk_observer_silences")),
    )
    columns = 'id, asset, start, "end", reason'
    op.execute(f"INSERT INTO observer_silences ({columns}) SELECT {columns} FROM observer_numbered")
    op.drop_table("observer_numbered")
    op.execute(
        "INSERT INTO observer_state (key, value)"
        " SELECT 'last_silence_id', CAST(coalesce(max(id), 0) AS TEXT) FROM observer_silences"
    )
