from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("started_ns", models.BigIntegerField()),
                ("seen_ns", models.BigIntegerField()),
                ("stopped", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("key", models.TextField(null=True)),
                ("payload", models.JSONField()),
                ("due_ns", models.BigIntegerField(db_index=True)),
                ("leased_until_ns", models.BigIntegerField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("revision", models.IntegerField(default=0)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("name", "key"), name="job_once")],
            },
        ),
    ]
