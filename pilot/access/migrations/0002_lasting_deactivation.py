import hashlib
import json
import time
from typing import Any

from django.db import migrations, models


def end_access_of_deactivated_users(apps: Any, schema_editor: Any) -> None:
    """1.0.0 only suspended their sessions and tokens, and activating the user brought them back."""
    users, tokens = apps.get_model("access", "User").objects, apps.get_model("access", "Token").objects
    now = time.time_ns()
    deactivated_ns = {
        entry.subject.removeprefix("user:"): entry.time_ns
        for entry in apps.get_model("access", "AuditEntry").objects.filter(action="user.change").order_by("pk")
        if not json.loads(entry.details_json)["after"]["is_active"]
    } | dict.fromkeys(users.filter(is_active=False).values_list("username", flat=True), now)
    for name, time_ns in deactivated_ns.items():
        users.filter(username=name).update(deactivations=1)
        ended = tokens.filter(owner__username=name, revoked_ns=None, created_ns__lte=time_ns)
        for prefix in ended.order_by("pk").values_list("prefix", flat=True):
            _record_revocation(apps, prefix, name, now)
        ended.update(revoked_ns=now)


def _record_revocation(apps: Any, prefix: str, owner: str, now_ns: int) -> None:
    """Not through the audit service, whose tables may have later columns than exist at this point."""
    head, _ = apps.get_model("access", "AuditHead").objects.get_or_create(pk=1)
    entry = {
        "id": head.count + 1,
        "time_ns": now_ns,
        "actor": "pilot itself",
        "action": "token.revoke",
        "project_ref": "",
        "automation_ref": "",
        "subject": f"token:{prefix}",
        "details_json": json.dumps({"owner": owner, "reason": "Its owner was deactivated."}),
    }
    head.count += 1
    head.sha256 = hashlib.sha256(json.dumps([head.sha256, *entry.values()]).encode()).hexdigest()
    apps.get_model("access", "AuditEntry").objects.create(**entry, sha256=head.sha256)
    head.save()


class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial")]

    operations = [
        migrations.AddField("user", "deactivations", models.IntegerField(default=0)),
        migrations.AddField("token", "label", models.TextField(default="")),
        migrations.AddField("token", "last_used_ns", models.BigIntegerField(null=True)),
        migrations.RunPython(end_access_of_deactivated_users, migrations.RunPython.noop),
    ]
