from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_long_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="automation",
            name="rejudge_names",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="has_earlier_results",
            field=models.BooleanField(null=True),
        ),
    ]
