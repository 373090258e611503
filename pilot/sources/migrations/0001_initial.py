from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="StoredSpan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("trace_id", models.TextField()),
                ("digest", models.BigIntegerField()),
                ("kind", models.TextField()),
                ("run_name", models.BigIntegerField(null=True)),
                ("span_json", models.TextField()),
                ("sender", models.TextField()),
                ("received_ns", models.BigIntegerField()),
                ("report_digest", models.BigIntegerField(null=True)),
                ("project_ref", models.TextField()),
                ("run_end_ns", models.BigIntegerField(null=True)),
            ],
            options={
                "db_table": "sources_span",
                "indexes": [
                    models.Index(
                        condition=models.Q(("run_name__isnull", False)),
                        fields=["run_name", "kind"],
                        name="span_by_run_name",
                    ),
                    models.Index(
                        condition=models.Q(("run_end_ns__isnull", False)), fields=["run_end_ns"], name="span_by_run_end"
                    ),
                    models.Index(
                        condition=models.Q(("run_end_ns", None)),
                        fields=["kind", "sender", "received_ns"],
                        name="span_waiting",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("trace_id", "digest"), name="span_once")],
            },
        ),
    ]
