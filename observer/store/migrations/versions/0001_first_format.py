"""The first format of the store."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "observer_announcements",
        sa.Column("incident", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("announcement", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("incident", "number", name=op.f("pk_observer_announcements")),
    )
    op.create_table(
        "observer_buckets",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("start", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("figures", sa.LargeBinary(), nullable=False),
        sa.Column("faulty", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("asset", "start", name=op.f("pk_observer_buckets")),
    )
    op.create_table(
        "observer_connections",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("defaults", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_observer_connections")),
    )
    op.create_table(
        "observer_incidents",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("resolved_at", sa.DateTime(), nullable=True),
        sa.Column("incident", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_observer_incidents")),
    )
    op.create_index(
        op.f("ix_observer_incidents_resolved_at"),
        "observer_incidents",
        ["resolved_at"],
        unique=False,
    )
    op.create_table(
        "observer_jobs",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("reports", sa.Integer(), nullable=False),
        sa.Column("latest_at", sa.DateTime(), nullable=False),
        sa.Column("review_at", sa.DateTime(), nullable=True),
        sa.Column("state", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_observer_jobs")),
    )
    op.create_index(
        op.f("ix_observer_jobs_review_at"), "observer_jobs", ["review_at"], unique=False
    )
    op.create_table(
        "observer_leases",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("attempted_at", sa.DateTime(), nullable=True),
        sa.Column("setbacks", sa.Integer(), nullable=True),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.Column("expires", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("asset", name=op.f("pk_observer_leases")),
    )
    op.create_index(op.f("ix_observer_leases_holder"), "observer_leases", ["holder"], unique=False)
    op.create_table(
        "observer_lineage_claims",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("claim", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=True),
        sa.Column("reports", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("source", "key", name=op.f("pk_observer_lineage_claims")),
    )
    op.create_table(
        "observer_lineage_facts",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("source", "key", name=op.f("pk_observer_lineage_facts")),
    )
    op.create_table(
        "observer_lineage_sources",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=True),
        sa.Column("read_at", sa.DateTime(), nullable=True),
        sa.Column("errors", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_observer_lineage_sources")),
    )
    op.create_table(
        "observer_outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("queued_at", sa.DateTime(), nullable=False),
        sa.Column("is_edit", sa.Boolean(), nullable=False),
        sa.Column("post", sa.Text(), nullable=True),
        sa.Column("under", sa.Text(), nullable=True),
        sa.Column("link_to", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("not_before", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_observer_outbox")),
    )
    op.create_index(op.f("ix_observer_outbox_post"), "observer_outbox", ["post"], unique=False)
    op.create_table(
        "observer_posts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("shown", sa.Text(), nullable=False),
        sa.Column("shown_ageless", sa.Text(), nullable=False),
        sa.Column("shown_at", sa.DateTime(), nullable=False),
        sa.Column("channel_id", sa.Text(), nullable=True),
        sa.Column("ts", sa.Text(), nullable=True),
        sa.Column("detour", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_observer_posts")),
    )
    op.create_table(
        "observer_runs",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.Column("first_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("job", "id", name=op.f("pk_observer_runs")),
    )
    op.create_index(
        op.f("ix_observer_runs_job_first_at"), "observer_runs", ["job", "first_at"], unique=False
    )
    op.create_table(
        "observer_silences",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("start", sa.DateTime(), nullable=False),
        sa.Column("end", sa.DateTime(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("asset", "start", name=op.f("pk_observer_silences")),
    )
    op.create_table(
        "observer_state",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_observer_state")),
    )
    op.create_table(
        "observer_tables",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("dropped_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("asset", name=op.f("pk_observer_tables")),
    )
    op.create_table(
        "observer_troubles",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("troubles", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("scope", name=op.f("pk_observer_troubles")),
    )
    op.create_table(
        "observer_watches",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.Column("has_findings", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("series", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("asset", name=op.f("pk_observer_watches")),
    )
    op.create_index(
        op.f("ix_observer_watches_has_findings"), "observer_watches", ["has_findings"], unique=False
    )
