from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cutover", "0002_evidence"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhookoutbox",
            name="dropped",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="webhookoutbox",
            name="dropped_ns",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="webhookoutbox",
            name="dropped_outcome",
            field=models.TextField(default=""),
        ),
    ]
