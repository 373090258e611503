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
            name="Automation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", pilot.storage.fields.RefField()),
                ("overrides", models.JSONField(default=dict)),
                ("is_sandbox", models.BooleanField(default=False)),
                ("stage", models.TextField(default="shadow")),
                ("cutover_periods", models.JSONField(default=list)),
                ("evidence_restarted_ns", models.BigIntegerField(default=0)),
                ("generation", models.IntegerField(default=0)),
                ("judged_generation", models.IntegerField(default=0)),
                ("rejudge_position", models.JSONField(null=True)),
                ("rejudge_done", models.BigIntegerField(default=0)),
                ("rejudge_total", models.BigIntegerField(default=0)),
                ("rejudge_derives", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="automations",
                        to="access.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Divergence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("signature", models.BigIntegerField()),
                ("cause", models.JSONField()),
                ("count", models.BigIntegerField(default=0)),
                ("state", models.TextField(default="open")),
                ("opened_ns", models.BigIntegerField(default=time.time_ns)),
                ("recurrences", models.IntegerField(default=0)),
                ("reason", models.TextField(default="")),
                ("decided_by", models.TextField(default="")),
                ("decided_ns", models.BigIntegerField(null=True)),
                ("accepted_through_ns", models.BigIntegerField(null=True)),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="divergences",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReportCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.IntegerField()),
                ("sender", models.TextField()),
                ("token_prefix", models.TextField()),
                ("project_ref", pilot.storage.fields.RefField()),
                ("kind", models.TextField()),
                ("outcome", models.TextField()),
                ("n", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "sender", "token_prefix", "project_ref", "kind", "outcome"),
                        name="report_count_once",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ReportedVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("side", models.TextField()),
                ("workflow", pilot.storage.fields.RefField()),
                ("label", pilot.storage.fields.RefField()),
                ("pruned_first_ns", models.BigIntegerField(null=True)),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reported_versions",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("definition", models.JSONField()),
                ("reason", models.TextField()),
                ("author", models.TextField()),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                (
                    "automation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rules",
                        to="runs.automation",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rules", to="access.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", pilot.storage.fields.RefField()),
                ("verdict", models.TextField()),
                ("time_ns", models.BigIntegerField()),
                ("first_ns", models.BigIntegerField(null=True)),
                ("deadline_ns", models.BigIntegerField(null=True)),
                ("generation", models.IntegerField()),
                ("current_ns", models.BigIntegerField(null=True)),
                ("current_digest", models.BigIntegerField(null=True)),
                ("current_status", models.TextField()),
                ("current_duration_ms", models.FloatField(null=True)),
                ("shadow_ns", models.BigIntegerField(null=True)),
                ("shadow_digest", models.BigIntegerField(null=True)),
                ("shadow_status", models.TextField()),
                ("shadow_duration_ms", models.FloatField(null=True)),
                ("shadow_origin", models.TextField()),
                ("input_ref", pilot.storage.fields.RefField(null=True)),
                ("differences_json", models.TextField()),
                ("status_only", models.BooleanField()),
                ("current_failed", models.BooleanField()),
                ("last_event_ns", models.BigIntegerField(null=True)),
                ("open_claim_ns", models.BigIntegerField(null=True)),
                ("anomaly_kinds", models.TextField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.automation",
                    ),
                ),
                (
                    "current_version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.reportedversion",
                    ),
                ),
                (
                    "divergence",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="runs.divergence",
                    ),
                ),
                (
                    "shadow_version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.reportedversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunMark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.SmallIntegerField()),
                ("ref", models.BigIntegerField()),
                ("key", pilot.storage.fields.RefField()),
                ("time_ns", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="marks", to="runs.run"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StepTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step_id", pilot.storage.fields.RefField()),
                ("metric", models.TextField()),
                ("bin", models.IntegerField()),
                ("n", models.BigIntegerField()),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="step_tallies",
                        to="runs.reportedversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredComparison",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("observed_ns", models.BigIntegerField()),
                ("document_json", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "db_table": "runs_comparison",
            },
        ),
        migrations.CreateModel(
            name="StoredEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("observed_ns", models.BigIntegerField()),
                ("document_json", models.TextField()),
                ("boundary", models.TextField()),
                ("attempt_count", models.IntegerField()),
                ("claim_id", models.TextField()),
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
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "db_table": "runs_event",
            },
        ),
        migrations.CreateModel(
            name="StoredObservation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("observed_ns", models.BigIntegerField()),
                ("document_json", models.TextField()),
                ("side", models.TextField()),
                ("origin", models.TextField()),
                ("revision", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observations",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "db_table": "runs_observation",
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.SmallIntegerField()),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("ref", models.BigIntegerField()),
                ("key", pilot.storage.fields.RefField()),
                ("n", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="automation",
            constraint=models.UniqueConstraint(fields=("project", "ref"), name="automation_by_ref"),
        ),
        migrations.AddConstraint(
            model_name="divergence",
            constraint=models.UniqueConstraint(fields=("automation", "signature"), name="divergence_by_signature"),
        ),
        migrations.AddConstraint(
            model_name="reportedversion",
            constraint=models.UniqueConstraint(
                fields=("automation", "workflow", "label", "side"), name="reported_version_once"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("ref", ""), _negated=True), fields=["time_ns"], name="run_by_time"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["automation", "verdict", "time_ns"], name="run_by_automation_verdict"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("deadline_ns__isnull", False)), fields=["deadline_ns"], name="run_by_deadline"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["automation", "time_ns"], name="run_by_automation"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["verdict", "time_ns"], name="run_by_verdict"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("current_version__isnull", False)),
                fields=["current_version", "time_ns"],
                name="run_by_current_version",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("shadow_version__isnull", False)),
                fields=["shadow_version", "time_ns"],
                name="run_by_shadow_version",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("divergence__isnull", False)),
                fields=["divergence", "time_ns"],
                name="run_by_divergence",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("input_ref__isnull", False)),
                fields=["input_ref", "time_ns"],
                name="run_by_input_ref",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("ref", "automation"), name="run_by_ref"),
        ),
        migrations.AddIndex(
            model_name="runmark",
            index=models.Index(fields=["kind", "ref", "key", "time_ns", "run"], name="mark_by_time"),
        ),
        migrations.AddConstraint(
            model_name="steptally",
            constraint=models.UniqueConstraint(fields=("version", "step_id", "metric", "bin"), name="step_tally_once"),
        ),
        migrations.AddConstraint(
            model_name="storedcomparison",
            constraint=models.UniqueConstraint(fields=("run", "digest"), name="comparison_once"),
        ),
        migrations.AddConstraint(
            model_name="storedevent",
            constraint=models.UniqueConstraint(fields=("run", "digest"), name="event_once"),
        ),
        migrations.AddConstraint(
            model_name="storedevent",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("project", "digest"), name="project_event_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="storedobservation",
            constraint=models.UniqueConstraint(fields=("run", "digest"), name="observation_once"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("automation", "kind", "span", "bucket", "ref", "key"), name="tally_once"
            ),
        ),
    ]
