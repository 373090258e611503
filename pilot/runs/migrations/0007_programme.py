from django.db import migrations, models

import pilot.storage.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_segments"),
    ]

    operations = [
        migrations.AddField(
            model_name="automation",
            name="archived",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="automation",
            name="due",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="automation",
            name="owner",
            field=pilot.storage.fields.RefField(default=""),
        ),
        migrations.AddField(
            model_name="automation",
            name="planned_ns",
            field=models.BigIntegerField(null=True),
        ),
    ]
