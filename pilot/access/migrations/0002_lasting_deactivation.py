import time
from typing import Any

from django.db import migrations, models


def end_access_of_deactivated_users(apps: Any, schema_editor: Any) -> None:
    """1.0.0 only suspended their sessions and tokens."""
    apps.get_model("access", "User").objects.filter(is_active=False).update(deactivations=1)
    tokens = apps.get_model("access", "Token").objects.filter(owner__is_active=False, revoked_ns=None)
    tokens.update(revoked_ns=time.time_ns())


class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial")]

    operations = [
        migrations.AddField("user", "deactivations", models.IntegerField(default=0)),
        migrations.AddField("token", "label", models.TextField(default="")),
        migrations.AddField("token", "last_used_ns", models.BigIntegerField(null=True)),
        migrations.RunPython(end_access_of_deactivated_users, migrations.RunPython.noop),
    ]
