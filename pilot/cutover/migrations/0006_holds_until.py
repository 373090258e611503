from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cutover", "0005_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="lastreadiness",
            name="holds_until_ns",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="lastreadiness",
            name="was_behind",
            field=models.BooleanField(default=False),
        ),
    ]
