from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0002_lasting_deactivation"),
        ("runs", "0007_programme"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="condensed_events_json",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="storedevent",
            name="side",
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name="storedevent",
            index=models.Index(fields=["run", "side", "observed_ns"], name="event_by_time"),
        ),
    ]
