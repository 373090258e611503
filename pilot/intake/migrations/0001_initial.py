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
            name="Intake",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("input_ref", pilot.storage.fields.RefField()),
                ("safe_summary", models.TextField()),
                ("context_refs", models.JSONField(default=list)),
                ("submitted_by", models.TextField()),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="intakes",
                        to="access.project",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "input_ref"), name="intake_by_ref")],
            },
        ),
    ]
