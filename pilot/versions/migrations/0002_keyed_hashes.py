"""Puts the hashes of 1.0.0 under the secret key, and adds `rewired` to its reports."""

from typing import Any

from django.db import migrations, models
from pydantic_core import from_json

from pilot.core.stepids.definitions import WorkflowDef
from pilot.core.stepids.hashes import keyed
from pilot.core.stepids.wiring import rewired_steps
from pilot.versions.keys import hash_key, keyed_digest


def key_hashes(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("versions", "Version").objects
    for pk in list(versions.values_list("pk", flat=True)):
        version = versions.select_related("parent", "workflow__project").get(pk=pk)
        definition, key = _definition(version), hash_key()
        rewired = rewired_steps(_definition(version.parent), definition, version.renamed) if version.parent else []
        retained = set(version.report["retained"])
        versions.filter(pk=pk).update(
            definition_json=keyed(definition, key).model_dump_json(),
            digest=keyed_digest(key, version.digest, version.workflow.project.ref, version.workflow.ref),
            report=version.report | {"rewired": [step_id for step_id in rewired if step_id in retained]},
        )


def overwrite_what_is_freed(apps: Any, schema_editor: Any) -> None:
    """Or the plain hashes would stay in the file's unused pages."""
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("PRAGMA secure_delete = ON")


def _definition(version: Any) -> WorkflowDef:
    return WorkflowDef.from_stored(from_json(version.definition_json))


class Migration(migrations.Migration):
    dependencies = [("versions", "0001_initial"), ("config", "0001_initial")]

    operations = [
        migrations.RunPython(overwrite_what_is_freed),
        migrations.AddField("version", "other_authors", models.JSONField(default=list)),
        migrations.AddField("version", "late_renames", models.JSONField(default=list)),
        migrations.RunPython(key_hashes),
    ]
