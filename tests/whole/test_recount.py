"""What 1.0.0 stored is migrated and counted again, on either database. No worker runs, so a test sets the pace."""

import json
import sqlite3
import uuid
from contextlib import closing, contextmanager

import pytest
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor

from pilot.jobs.services import run_next
from pilot.runs import models
from pilot.runs.judging import services as judging
from tests.support.api import LocalApi
from tests.whole.decided_home import NOW, STATES, clock_at, divergences, fill, pair
from tests.whole.dump_home import DUMPS
from tests.whole.test_old_homes import stored_answers, within

DUMP = DUMPS / "1.0.0"


@contextmanager
def empty_database(folder):
    usual = connections["default"]
    is_postgres = usual.vendor == "postgresql"
    name = f"pilot_old_{uuid.uuid4().hex[:12]}" if is_postgres else folder / "old.sqlite3"
    if is_postgres:
        usual.cursor().execute(f"CREATE DATABASE {name}")
    options = {key: value for key, value in usual.settings_dict["OPTIONS"].items() if key != "pool"}
    connections["default"] = type(usual)(usual.settings_dict | {"NAME": name, "OPTIONS": options})
    try:
        yield
    finally:
        connections["default"].close()
        connections["default"] = usual
        if is_postgres:
            usual.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


def load(dump):
    """Applies the migrations that the dump had, and copies its rows."""
    with closing(sqlite3.connect(":memory:")) as source:
        source.executescript(dump.read_text())
        applied = source.execute("SELECT app, name FROM django_migrations ORDER BY id").fetchall()
        MigrationExecutor(connection).migrate(list(dict(applied).items()))
        with transaction.atomic(), connection.cursor() as cursor:
            for table in set(connection.introspection.table_names()) - {"django_migrations"}:
                types = {name: kind for _, name, kind, *_ in source.execute(f"PRAGMA table_info({table})")}
                rows = [
                    [
                        bool(value) if kind == "bool" and value is not None else value
                        for kind, value in zip(types.values(), row, strict=True)
                    ]
                    for row in source.execute(f"SELECT * FROM {table}")
                ]
                names, marks = ", ".join(map(connection.ops.quote_name, types)), ", ".join(["%s"] * len(types))
                cursor.execute(f"DELETE FROM {table}")
                cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", rows)
                if connection.vendor == "postgresql" and types.get("id", "").lower() == "integer":
                    cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), MAX(id)) FROM {table}")


@pytest.fixture
def upgraded(django_db_setup, django_db_blocker, tmp_path):
    def upgrade(name):
        load(DUMP / name)
        call_command("migrate", verbosity=0)
        return LocalApi()

    with django_db_blocker.unblock(), empty_database(tmp_path):
        yield upgrade


def readiness(api, project, automation):
    [row] = api.rows("automations/", project_id=project, automation_id=automation)
    return api.get(f"automations/{row['id']}/readiness/")


def judged(api, project):
    """What people see of a project, without its ids."""
    return {
        "runs": {
            (row["automation_id"], row["run_id"]): row["verdict"] for row in api.rows("runs/", project_id=project)
        },
        "divergences": {field: (row["state"], row["count"]) for field, row in divergences(api, project).items()},
    }


def counts(project):
    """Every row of every count, with names in the place of ids."""
    own = {"automation__project__ref": project}
    automations = dict(models.Automation.objects.values_list("pk", "ref"))
    versions = {v.pk: (automations[v.automation_id], v.side, v.label) for v in models.ReportedVersion.objects.all()}
    names = {
        "automation_id": automations,
        "version": versions,
        "version_id": versions,
        "divergence_id": dict(models.Divergence.objects.values_list("pk", "signature")),
        "rule_id": dict.fromkeys(models.Rule.objects.values_list("pk", flat=True), "the rule"),
    }
    tables = [models.RunCount, models.DivergenceCount, models.DurationCount, models.StepOkCount, models.RuleCount]
    rows = {model: model.objects.filter(**own).values() for model in [*tables, models.ReportedVersion]}
    rows[models.StepTally] = models.StepTally.objects.filter(version__automation__project__ref=project).values()
    rows[models.RunMark] = models.RunMark.objects.filter(**own).values("run__ref", "kind", "key", "time_ns")
    keys = {"id", "span", "bucket", "bin", "step_id", "metric", *names}
    return {
        model.__name__: sorted(
            repr({key: names.get(key, {}).get(value, value) for key, value in row.items() if key != "id"})
            for row in found
            if any(value for key, value in row.items() if key not in keys)
        )
        for model, found in rows.items()
    }


def test_every_run_rule_and_decision_is_there_after_the_recount(upgraded):
    api, expected = upgraded("pilot.sql"), json.loads((DUMP / "expected.json").read_text())
    while run_next():
        pass
    assert not [automation for automation in models.Automation.objects.all() if automation.is_rejudging]
    for address, answer in stored_answers(expected):
        assert within(answer, api.get(address, token=expected["token"])) == answer, address


def test_half_a_recount_is_never_ready_and_a_whole_one_equals_a_fresh_ingest(upgraded, monkeypatch):
    def arrivals(project):
        """With the failure, half of the runs would be enough. Then results on either side of the recount."""
        return [
            pair(project, "clean", "late", 46, status="failed"),
            pair(project, "clean", "run-2", 46.5),
            pair(project, "clean", "run-38", 47),
            pair(project, "clean", "backfilled", 0.5),
            pair(project, "troubled", "discount-13", 47),
        ]

    with clock_at(NOW - 1):
        api = upgraded("decided.sql")
    with clock_at(NOW), monkeypatch.context() as patch:
        patch.setattr(judging, "BATCH", 3)
        before, waiting = judged(api, "shop"), arrivals("shop")
        assert {field: state for field, (state, _) in before["divergences"].items()} == STATES
        while models.Automation.objects.get(ref="clean").is_rejudging:
            assert readiness(api, "shop", "clean")["verdict"] != "ready"
            assert run_next()
            if waiting:
                api.send(waiting.pop(0))
        while run_next():
            pass
    assert not waiting

    fill(api, "fresh")
    with clock_at(NOW):
        for reports in arrivals("fresh"):
            api.send(reports)
        after = judged(api, "shop")
        assert after == judged(api, "fresh")
        assert {field: state for field, (state, _) in after["divergences"].items()} == STATES
        assert before["runs"].items() - after["runs"].items() == {(("troubled", "discount-13"), "mismatch")}
        assert counts("shop") == counts("fresh")
        assert all(counts("shop").values())
        assert readiness(api, "shop", "clean")["verdict"] == "ready"
        for automation in ("clean", "troubled"):
            old, fresh = (readiness(api, project, automation)["checks"] for project in ("shop", "fresh"))
            assert [(c["name"], c["state"], c["detail"]) for c in old] == [
                (c["name"], c["state"], c["detail"]) for c in fresh
            ]
        assert (
            list(models.Divergence.objects.filter(decision="fixed").order_by("pk").values_list("fix_keys", flat=True))
            == [[["fields", "tax"]]] * 2
        )


def test_the_migrations_describe_the_models(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
