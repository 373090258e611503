import time

import django.db.models.deletion
from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.TextField()),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                ("accepted", models.BigIntegerField(default=0)),
                ("duplicates", models.BigIntegerField(default=0)),
                ("rejected", models.BigIntegerField(default=0)),
                ("withdrawn_ns", models.BigIntegerField(null=True)),
                ("withdrawn_by", models.TextField(default="")),
                ("reason", models.TextField(default="")),
            ],
        ),
        migrations.RemoveField(
            model_name="run",
            name="current_failed",
        ),
        migrations.RemoveField(
            model_name="run",
            name="generation",
        ),
        migrations.AddField(
            model_name="automation",
            name="approved_results",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="automation",
            name="changes",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="divergence",
            name="decision",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="divergence",
            name="fix_keys",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="divergence",
            name="last_joined_ns",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="divergence",
            name="tried_by_run",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="reportedversion",
            name="run_count",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="first_event_ns",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="joined_ns",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="marks_json",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="measures",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="output_hash",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="scheme",
            field=models.SmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="runmark",
            name="earlier_ns",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="storedobservation",
            name="only_imported",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="storedobservation",
            name="received_ns",
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("divergence_id", models.BigIntegerField()),
                ("shadow_digest", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DivergenceCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("divergence_id", models.BigIntegerField()),
                ("excused", models.BigIntegerField()),
                ("mismatch", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DurationCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("bin", models.IntegerField()),
                ("current", models.BigIntegerField()),
                ("shadow", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedAutomation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project_ref", pilot.storage.fields.RefField()),
                ("automation_ref", pilot.storage.fields.RefField()),
                ("current_rows", models.BigIntegerField(default=0)),
                ("shadow_rows", models.BigIntegerField(default=0)),
                ("undated_rows", models.BigIntegerField(default=0)),
                ("corrected_runs", models.BigIntegerField(default=0)),
                ("mismatches_corrected", models.BigIntegerField(default=0)),
                ("mismatches_withdrawn", models.BigIntegerField(default=0)),
                ("missing_withdrawn", models.BigIntegerField(default=0)),
                ("is_being_withdrawn", models.BooleanField(default=False)),
                (
                    "automation",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.automation"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="parts",
                        to="runs.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedReport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("position", models.BigIntegerField()),
                ("row_digest", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.run"),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.import"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RefusedReport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("side", models.TextField()),
                ("source_id", models.BigIntegerField(db_index=True)),
                ("rule", models.TextField()),
                ("received_ns", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RuleCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("rule_id", models.BigIntegerField()),
                ("excused", models.BigIntegerField()),
                ("mismatch", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("output_sum", models.BigIntegerField()),
                ("output_squares", models.BigIntegerField()),
                ("oldest_current_ns", models.BigIntegerField(null=True)),
                ("newest_current_ns", models.BigIntegerField(null=True)),
                ("match", models.BigIntegerField()),
                ("excused", models.BigIntegerField()),
                ("mismatch", models.BigIntegerField()),
                ("missing_shadow", models.BigIntegerField()),
                ("missing_current", models.BigIntegerField()),
                ("unpaired", models.BigIntegerField()),
                ("pending", models.BigIntegerField()),
                ("anomaly", models.BigIntegerField()),
                ("current_only", models.BigIntegerField()),
                ("shadow_only", models.BigIntegerField()),
                ("shadow_result", models.BigIntegerField()),
                ("shadow_success", models.BigIntegerField()),
                ("refused", models.BigIntegerField()),
                ("doubtful", models.BigIntegerField()),
                ("undated", models.BigIntegerField()),
                ("status_only", models.BigIntegerField()),
                ("current_succeeded", models.BigIntegerField()),
                ("current_failed", models.BigIntegerField()),
                ("shadow_failed", models.BigIntegerField()),
                ("both_failed", models.BigIntegerField()),
                ("unlisted_status", models.BigIntegerField()),
                ("derived", models.BigIntegerField()),
                ("copy", models.BigIntegerField()),
                ("has_output", models.BigIntegerField()),
                ("steps_on_current_alone", models.BigIntegerField()),
                ("excused_current_failed", models.BigIntegerField()),
                ("excused_shadow_failed", models.BigIntegerField()),
                ("waived_shadow", models.BigIntegerField()),
                ("waived_current", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StepOkCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("step_id", pilot.storage.fields.RefField()),
                ("n", models.BigIntegerField()),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.automation",
                    ),
                ),
            ],
        ),
        migrations.DeleteModel(
            name="Tally",
        ),
        migrations.AddConstraint(
            model_name="acceptance",
            constraint=models.UniqueConstraint(
                fields=("run", "divergence_id", "shadow_digest"), name="acceptance_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="divergencecount",
            constraint=models.UniqueConstraint(
                fields=("automation", "span", "bucket", "version", "divergence_id"), name="divergence_count_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="durationcount",
            constraint=models.UniqueConstraint(
                fields=("automation", "span", "bucket", "version", "bin"), name="duration_count_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="importedautomation",
            constraint=models.UniqueConstraint(
                fields=("source", "project_ref", "automation_ref"), name="imported_automation_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="importedreport",
            constraint=models.UniqueConstraint(fields=("source", "run", "digest"), name="imported_report_once"),
        ),
        migrations.AddConstraint(
            model_name="refusedreport",
            constraint=models.UniqueConstraint(fields=("run", "side", "source_id"), name="refused_report_once"),
        ),
        migrations.AddConstraint(
            model_name="rulecount",
            constraint=models.UniqueConstraint(
                fields=("automation", "span", "bucket", "version", "rule_id"), name="rule_count_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="runcount",
            constraint=models.UniqueConstraint(
                fields=("automation", "span", "bucket", "version"), name="run_count_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="stepokcount",
            constraint=models.UniqueConstraint(
                fields=("automation", "span", "bucket", "version", "step_id"), name="step_ok_count_once"
            ),
        ),
    ]
