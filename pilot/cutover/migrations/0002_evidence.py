from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cutover", "0001_initial"),
    ]

    operations = [
        migrations.RunSQL("DELETE FROM cutover_lastreadiness"),  # what was ready by the earlier checks may not be now
        migrations.AddField(
            model_name="lastreadiness",
            name="next_step",
            field=models.TextField(default=""),
        ),
    ]
