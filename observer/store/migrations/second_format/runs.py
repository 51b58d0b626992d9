"""Runs gain details, and each job the namespace that its name belongs to."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("observer_runs", sa.Column("details", sa.Text()))
    op.add_column("observer_jobs", sa.Column("namespace", sa.Text()))
    op.execute("""UPDATE observer_runs SET details = '{"kind": "model"}' WHERE namespace = 'dbt'
        AND (job LIKE 'model.%' OR job LIKE 'seed.%' OR job LIKE 'snapshot.%')""")
    op.execute("""UPDATE observer_jobs SET namespace = (
        SELECT namespace FROM observer_runs WHERE job = name ORDER BY first_at DESC LIMIT 1)""")
