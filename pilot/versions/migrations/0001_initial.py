import time

import django.db.models.deletion
from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Workflow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", pilot.storage.fields.RefField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="workflows", to="access.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", pilot.storage.fields.RefField()),
                ("state", models.TextField()),
                ("rewrite", models.BooleanField()),
                ("format", models.TextField()),
                ("digest", models.TextField()),
                ("definition_json", models.TextField()),
                ("report", models.JSONField()),
                ("step_ids", models.JSONField()),
                ("renamed", models.JSONField()),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                ("submitted_by", models.TextField()),
                ("author", models.TextField(default="")),
                ("decided_ns", models.BigIntegerField(null=True)),
                ("decided_by", models.TextField(default="")),
                ("reason", models.TextField(default="")),
                ("self_approved", models.BooleanField(default=False)),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="versions.version",
                    ),
                ),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="versions.workflow"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(fields=("project", "ref"), name="workflow_by_ref"),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(fields=["state", "id"], name="version_by_state"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("workflow", "label"), name="version_by_label"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "active")), fields=("workflow",), name="one_active_version"
            ),
        ),
    ]
