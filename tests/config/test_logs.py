import json
import logging
import sys

import pytest
from django.db import IntegrityError, OperationalError

from pilot.config.logs import JsonFormatter


def line(logger, message, *arguments, fault=None):
    record = logging.LogRecord(logger, logging.ERROR, "module.py", 7, message, arguments, None)
    if fault:
        try:
            raise fault
        except Exception:
            record.exc_info = sys.exc_info()
    text = JsonFormatter().format(record)
    assert "hunter2" not in text and "\n" not in text
    return json.loads(text)


def test_arguments_and_an_exceptions_text_are_left_out():
    logged = line("pilot.runs", "could not read %s", "hunter2", fault=ValueError("hunter2"))
    assert logged["exception"] == "ValueError" and "test_logs.py" in logged["stack"][0]


@pytest.mark.parametrize("logger", ["httpx", "py.warnings", "django.security.csrf", "pilots_adapter"])
def test_another_librarys_message_is_replaced_by_its_place(logger):
    assert line(logger, "fetched hunter2")["at"] == "module.py:7"


def test_the_web_servers_own_traceback_is_cut_off():
    assert line("_granian", "The application raised\nValueError: hunter2")["event"] == "The application raised"


def test_a_database_fault_comes_with_advice_but_a_bad_value_does_not():
    assert "locked" in line("pilot", "failed", fault=OperationalError("database is locked: hunter2"))["advice"]
    assert "stack" in line("pilot", "failed", fault=IntegrityError("Key (ref)=(disk-hunter2) exists"))


def test_a_request_is_logged_by_its_route_and_rule(api, caplog):
    api.call("GET", "runs/77/?q=hunter2", role="reporter")
    [record] = [record for record in caplog.records if record.name == "pilot.requests"]
    logged = json.loads(JsonFormatter().format(record))
    assert logged.keys() == {"time", "level", "logger", "event", "method", "route", "status", "ms", "rule"}
    assert (logged["route"], logged["status"], logged["rule"]) == ("api/v1/runs/<int:pk>/", 403, "role_too_small")


def test_a_warning_and_a_dying_thread_reach_the_log_without_their_text(blank_site):
    program = blank_site.folder / "stray.py"
    program.write_text(
        "import threading, warnings\nfrom pilot.config.boot import boot\nboot(migrate=False)\n"
        "warnings.warn('hunter2')\nthreading.Thread(target=int, args=['hunter2']).start()"
    )
    printed = blank_site.python(program).stderr
    assert [json.loads(text)["level"] for text in printed.splitlines()] == ["warning", "error"]
    assert "hunter2" not in printed
