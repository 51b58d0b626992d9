"""Migrations, by Alembic. They use SQL and JSON alone, since the model moves on."""
