"""Alembic's entry point. `observer.store.upgrade` passes in an open transaction."""

from alembic import context

context.configure(render_as_batch=True, **context.config.attributes)
context.run_migrations()
