"""Apart from the last one, as PostgreSQL alters no table in a transaction that has changed its rows."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_recount")]
    operations = [migrations.RemoveField(model_name="divergence", name="accepted_through_ns")]
