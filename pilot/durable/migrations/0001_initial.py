import time

import django.db.models.deletion
from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Execution",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("connection", models.TextField()),
                ("workflow_id", models.TextField(unique=True)),
                ("request_json", models.TextField()),
                ("automation_ref", pilot.storage.fields.RefField()),
                ("run_ref", pilot.storage.fields.RefField()),
                ("is_sandbox", models.BooleanField(default=False)),
                ("files_sides", models.BooleanField(default=True)),
                ("revision", models.IntegerField(default=1)),
                ("input_digest", models.BigIntegerField(null=True)),
                ("state", models.TextField(default="queued")),
                ("progress_json", models.TextField(default="{}")),
                ("started_by", models.TextField(default="")),
                ("cancelled_by", models.TextField(default="")),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                ("handed_ns", models.BigIntegerField(null=True)),
                ("started_ns", models.BigIntegerField(null=True)),
                ("finished_ns", models.BigIntegerField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="access.project",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["project", "id"], name="execution_by_project"),
                    models.Index(fields=["run", "id"], name="execution_by_run"),
                    models.Index(fields=["state", "id"], name="execution_by_state"),
                    models.Index(fields=["kind", "id"], name="execution_by_kind"),
                    models.Index(fields=["automation_ref", "id"], name="execution_by_automation_ref"),
                    models.Index(fields=["run_ref", "id"], name="execution_by_run_ref"),
                    models.Index(condition=models.Q(("handed_ns", None)), fields=["id"], name="execution_outbox"),
                    models.Index(
                        condition=models.Q(("handed_ns", None), ("input_digest", None)),
                        fields=["id"],
                        name="execution_outbox_by_hand",
                    ),
                ],
            },
        ),
    ]
