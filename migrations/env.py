"""Alembic's entry. `Database.migrate` passes in the connection, already in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
with context.begin_transaction():
    context.run_migrations()
