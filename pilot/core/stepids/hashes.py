"""The hashes in a definition: keyed before they are stored, and compared only with their like."""

import hmac
import re

from pilot.core.stepids.definitions import Finding, WorkflowDef

_HASHED_NAME = re.compile(r"\(key ([0-9a-f]+)\)")


def hashed_name(digest: str) -> str:
    """Stands for a key whose own name may not be kept."""
    return f"(key {digest})"


def keyed_hash(key: bytes, text: str, length: int) -> str:
    return hmac.digest(key, text.encode(), "sha256").hex()[:length]


def keyed(definition: WorkflowDef, key: bytes) -> WorkflowDef:
    """Any value may be a secret, and a short one is soon found from its plain hash. So each hash is hashed again."""

    def again(digest: str) -> str:
        return keyed_hash(key, digest, len(digest))

    def each(hashes: dict[str, str]) -> dict[str, str]:
        return {
            hashed_name(again(found[1])) if (found := _HASHED_NAME.fullmatch(name)) else name: again(digest)
            for name, digest in hashes.items()
        }

    return definition.model_copy(
        update={
            "steps": tuple(step.model_copy(update={"hashes": each(step.hashes)}) for step in definition.steps),
            "transitions": tuple(
                way.model_copy(update={"condition": again(way.condition)}) if way.condition else way
                for way in definition.transitions
            ),
            "outside": definition.outside and each(definition.outside),
            "key_id": keyed_hash(key, "key id", 16),
        }
    )


def comparable(parent: WorkflowDef, child: WorkflowDef) -> tuple[WorkflowDef, WorkflowDef]:
    """Both, less whatever would differ only because of how one of them was recorded."""
    if not parent.steps:
        return WorkflowDef(), child
    has_same_key = parent.key_id == child.key_id
    if has_same_key and (parent.outside is None) == (child.outside is None):
        return parent, child
    return _reduced(parent, has_same_key), _reduced(child, has_same_key)


def blind_spots(parent: WorkflowDef, child: WorkflowDef) -> list[Finding]:
    """Says what `comparable` leaves out, so that silence is not taken for sameness."""
    if not parent.steps:
        return []
    if parent.key_id != child.key_id:
        message = "the two versions were recorded under different secret keys, so only ids and transitions are compared"
        return [Finding("not_compared", message)]
    has_conditions = any(way.condition for way in (*parent.transitions, *child.transitions))
    if has_conditions and (parent.outside is None) != (child.outside is None):
        return [Finding("not_compared", "the conditions of transitions are not compared, as pilot 1.0.0 kept none")]
    return []


def _reduced(definition: WorkflowDef, keep_hashes: bool) -> WorkflowDef:
    steps = definition.steps
    return definition.model_copy(
        update={
            "steps": steps if keep_hashes else tuple(step.model_copy(update={"hashes": {}}) for step in steps),
            "transitions": tuple(way.model_copy(update={"condition": ""}) for way in definition.transitions),
            "outside": None,
            "calls": (),
            "endings": {},
        }
    )
