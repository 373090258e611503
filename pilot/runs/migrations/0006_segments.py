import time

import django.db.models.deletion
from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0005_rates"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="segment_ids",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="tags_json",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="waiver_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name="Waiver",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField()),
                ("author", models.TextField()),
                ("created_ns", models.BigIntegerField(default=time.time_ns)),
                (
                    "automation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="waivers", to="runs.automation"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DivergenceSegmentCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("divergence_id", models.BigIntegerField()),
                ("segment_id", models.BigIntegerField()),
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
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("automation", "divergence_id", "segment_id"), name="divergence_segment_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", pilot.storage.fields.RefField()),
                ("value", pilot.storage.fields.RefField()),
                ("run_count", models.BigIntegerField(default=0)),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="segments",
                        to="runs.automation",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("automation", "key", "value"), name="segment_once")],
            },
        ),
        migrations.CreateModel(
            name="SegmentCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.SmallIntegerField()),
                ("bucket", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("segment_id", models.BigIntegerField()),
                ("compared", models.BigIntegerField()),
                ("mismatches", models.BigIntegerField()),
                ("missing_shadow", models.BigIntegerField()),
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
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("automation", "span", "bucket", "version", "segment_id"), name="segment_count_once"
                    )
                ],
            },
        ),
    ]
