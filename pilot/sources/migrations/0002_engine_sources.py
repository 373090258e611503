import time

import django.db.models.deletion
from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0002_lasting_deactivation"),
        ("runs", "0002_evidence"),
        ("sources", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="EngineSource",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", pilot.storage.fields.RefField()),
                ("side", models.TextField()),
                ("engine", models.TextField()),
                ("edition", models.TextField(default="")),
                ("settings_hash", models.TextField(default="")),
                ("automation_refs", models.JSONField(default=list)),
                ("every_seconds", models.IntegerField(null=True)),
                ("retired_ns", models.BigIntegerField(null=True)),
                ("retired_by", models.TextField(default="")),
                ("reason", models.TextField(default="")),
                ("cursor_json", models.TextField(default="{}")),
                ("revision", models.BigIntegerField(default=0)),
                ("reader", models.TextField(default="")),
                ("due_ns", models.BigIntegerField(default=0)),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                ("sweep_began_ns", models.BigIntegerField(null=True)),
                ("caught_up_ns", models.BigIntegerField(null=True)),
                ("read_ns", models.BigIntegerField(null=True)),
                ("runs_read", models.BigIntegerField(default=0)),
                ("runs_rejected", models.BigIntegerField(default=0)),
                ("rejection", models.TextField(default="")),
                ("failures", models.IntegerField(default=0)),
                ("fault", models.TextField(default="")),
                ("fault_ns", models.BigIntegerField(null=True)),
                (
                    "filling",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.import"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.project",
                    ),
                ),
            ],
            options={
                "db_table": "sources_source",
                "constraints": [models.UniqueConstraint(fields=("project", "name", "side"), name="source_once")],
            },
        ),
    ]
