import django.db.models.deletion
from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_accept_by_run"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="rates_json",
            field=models.TextField(null=True),
        ),
        migrations.CreateModel(
            name="RateCount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since_ns", models.BigIntegerField()),
                ("is_first", models.SmallIntegerField()),
                ("version", models.BigIntegerField()),
                ("step_id", pilot.storage.fields.RefField()),
                ("pairs", models.BigIntegerField()),
                ("only_current", models.BigIntegerField()),
                ("only_shadow", models.BigIntegerField()),
                ("both_failed", models.BigIntegerField()),
                ("left_out", models.BigIntegerField()),
                ("added", models.BigIntegerField()),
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
                        fields=("automation", "since_ns", "version", "is_first", "step_id"), name="rate_count_once"
                    )
                ],
            },
        ),
    ]
