from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cutover", "0003_dropped_messages"),
    ]

    operations = [
        migrations.AddField(
            model_name="lastreadiness",
            name="ready_on",
            field=models.DateField(null=True),
        ),
    ]
