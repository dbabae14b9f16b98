"""The database schema at a given set of migrations, which may predate the current models."""

from collections.abc import Set

from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from grading.core.exceptions import BackupError

Migrations = Set[tuple[str, str]]


def get_applied_migrations() -> set[tuple[str, str]]:
    return set(MigrationRecorder(connection).applied_migrations())


def get_models_by_table(migrations: Migrations, source_label: str) -> dict[str, type[Model]]:
    loader = MigrationLoader(None)
    if unknown_migrations := sorted(migrations - loader.graph.nodes.keys()):
        raise BackupError(
            f"{source_label} is from a newer Traitmark, or from another program: "
            f"it has the migration {'.'.join(unknown_migrations[0])}."
        )
    apps = loader.graph.make_state(nodes=sorted(migrations)).apps
    return {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }


def rebuild_schema(migrations: Migrations) -> None:
    """Drop all tables, and recreate them empty in the state after `migrations`."""
    with connection.schema_editor() as editor:
        for name in connection.introspection.table_names():
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(name)})
    executor = MigrationExecutor(connection)
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in full_plan if (step[0].app_label, step[0].name) in migrations]
    executor.migrate([], plan)
    # A migration may have added rows of its own.
    flush_statements = connection.ops.sql_flush(
        no_style(), list(get_models_by_table(migrations, "The backup"))
    )
    connection.ops.execute_sql_flush(flush_statements)
