import time

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="LastReadiness",
            fields=[
                (
                    "automation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="last_readiness",
                        serialize=False,
                        to="runs.automation",
                    ),
                ),
                ("verdict", models.TextField()),
                ("unmet", models.JSONField()),
                ("summary", models.TextField()),
                ("as_of_ns", models.BigIntegerField()),
                ("fingerprint", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="WebhookOutbox",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("body", models.TextField(default="")),
                ("written_ns", models.BigIntegerField(default=0)),
                ("due_ns", models.BigIntegerField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("last_outcome", models.TextField(default="")),
                ("delivered_ns", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Announcement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("subject_id", models.BigIntegerField()),
                ("mark", models.TextField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "subject_id"), name="announcement_once")],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("action", models.TextField()),
                ("state", models.TextField(default="proposed")),
                ("override", models.JSONField(default=list)),
                ("reason", models.TextField()),
                ("proposed_by", models.TextField()),
                ("proposed_ns", models.BigIntegerField(default=time.time_ns)),
                ("decided_by", models.TextField(default="")),
                ("decided_ns", models.BigIntegerField(null=True)),
                ("decision_reason", models.TextField(default="")),
                ("self_approved", models.BooleanField(default=False)),
                ("audit_count", models.BigIntegerField(default=0)),
                ("evidence_json", models.TextField(default="")),
                ("evidence_sha256", models.TextField(default="")),
                (
                    "automation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="decisions", to="runs.automation"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "proposed")), fields=("automation",), name="one_proposal"
                    )
                ],
            },
        ),
    ]
