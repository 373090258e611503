"""Builds and submits workflow definitions."""

import json
from itertools import pairwise


def chain(*steps, **keys):
    """A native definition of the workflow `billing`. A step is an id, `old>new` for a rename, or a mapping."""
    listed = [step if isinstance(step, dict) else _step(step) for step in steps]
    transitions = [{"from": first["id"], "to": second["id"]} for first, second in pairwise(listed)]
    return json.dumps({"workflow": "billing", "steps": listed, "transitions": transitions, **keys})


def _step(text):
    old, _, new = text.rpartition(">")
    return {"id": new, "renamed_from": old} if old else {"id": new}


def submit(api, source, role="reporter", token=None, **keys):
    return api.post("versions/", {"project_id": "shop", "source": source, **keys}, role=role, token=token)


def recorded(api, source, **keys):
    answer = submit(api, source, **keys)
    assert answer.status_code == 201, answer.content
    return answer.json()


def decide(api, version, action="approve", reason="Planned with the team", **how):
    return api.post(f"versions/{version['id']}/{action}/", {"reason": reason}, **how)
