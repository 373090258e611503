from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cutover", "0004_ready_on"),
    ]

    operations = [
        migrations.AddField(
            model_name="lastreadiness",
            name="changes",
            field=models.BigIntegerField(default=0),
        ),
    ]
