import hashlib

import pytest

from pilot.core import DurableIntakeRequest, InvalidIntakeError, normalize_intake

OBJECTIVE = "Move the  Marker\tledger\n"


def ticket(key, **keys):
    return normalize_intake(DurableIntakeRequest(project_id="shop", kind="jira_issue_key", ticket_key=key, **keys))


def objective(text=OBJECTIVE, project="shop", **keys):
    return normalize_intake(
        DurableIntakeRequest(project_id=project, kind="objective_text", objective_text=text, **keys)
    )


@pytest.mark.parametrize("key", ["A1_B-42", " A1_B-42\n", "jira:A1_B-42"])
def test_a_jira_key_becomes_its_ref(key):
    assert ticket(key).input_ref == "jira:A1_B-42"


@pytest.mark.parametrize("key", ["", "ops-1", "O-1", "1OPS-1", "OPS-", "OPS-1a", "OPS-١", "jira:jira:OPS-1"])
def test_anything_else_is_not_a_jira_key(key):
    with pytest.raises(InvalidIntakeError, match="invalid_ticket_key"):
        ticket(key)


def test_an_objectives_ref_hashes_the_project_and_the_normalized_text():
    wanted = "objective:" + hashlib.sha256(b"shop\0move the marker ledger").hexdigest()[:12]
    assert objective().input_ref == objective("move the marker LEDGER").input_ref == wanted
    assert objective(project="other").input_ref != wanted


def test_the_limit_is_in_bytes():
    assert objective("é" * 4096).kind == "objective_text"
    with pytest.raises(InvalidIntakeError, match="too_long"):
        objective("é" * 4097)


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"text": " \n"}, "empty"),
        ({"ticket_key": "OPS-1"}, "wrong_mode"),
        ({"objective_title_hint": "THE marker   ledger"}, "hint_repeats_objective"),
        ({"objective_title_hint": "please move the marker ledger now"}, "hint_repeats_objective"),
        ({"text": "the marker caf\xe9", "objective_title_hint": "marker cafe\u0301"}, "hint_repeats_objective"),
        ({"project": "not a ref"}, "whitespace"),
    ],
)
def test_a_refusal_holds_nothing_of_the_objective(keys, rule):
    with pytest.raises(InvalidIntakeError) as caught:
        objective(**keys)
    assert caught.value.rule == rule
    assert "marker" not in f"{caught.value!r} {caught.value.__context__}".lower()


def test_the_objective_is_absent_from_repr_and_dumps():
    request = DurableIntakeRequest(project_id="shop", kind="objective_text", objective_text=OBJECTIVE)
    shown = [repr(request), str(request), request.model_dump(), request.model_dump_json(), dict(request), objective()]
    assert "Marker" not in str(shown)


def test_the_summary_is_the_hint_or_a_fixed_phrase():
    assert objective(objective_title_hint="Accounts").safe_summary == "Accounts"
    assert objective().safe_summary == objective("anything else").safe_summary
