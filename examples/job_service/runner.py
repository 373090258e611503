"""A runner process: claim, heartbeat, execute, close out, report. It tells of each boundary as it passes it."""

import os
import time
from contextlib import suppress
from typing import Any

from .server import post
from .store import Json, now

_IDLE_SECONDS = 0.1


class Runner:
    def __init__(self, url: str, token: str, lease_seconds: float) -> None:
        self._url, self._token, self._lease_seconds = url, token, lease_seconds
        self._id = f"runner-{os.getpid()}"

    def run_while_alive(self, service_pid: int) -> None:
        while os.getppid() == service_pid:
            with suppress(OSError):  # the service is busy, or turned down a report for a claim that is gone
                if self._take_one():
                    continue
            time.sleep(_IDLE_SECONDS)

    def _take_one(self) -> bool:
        asked_at = now()
        claim = self._call("claim_next", runner_id=self._id, lease_seconds=self._lease_seconds)
        if not claim:
            return False
        ref, claim_id = claim["snapshot"]["run"], claim["claim_token"]
        self._tell(claim, "claim_started", observed_at=asked_at)
        self._tell(claim, "claimed")
        self._call("heartbeat", claim_id=claim_id, lease_seconds=self._lease_seconds)
        self._tell(claim, "heartbeat_started")
        self._tell(claim, "execute_started")
        if claim["script"] == "hang":
            # Never reports, and holds the claim for an hour, without keeping this runner from other work.
            self._call("heartbeat", claim_id=claim_id, lease_seconds=3600)
            return True
        outcome = _execute(claim["script"], ref["run_id"])
        self._tell(claim, "execute_finished")
        self._tell(claim, "closeout_finished")
        self._call("complete_attempt", ref=ref, outcome={**outcome, "claim_id": claim_id, "runner_id": self._id})
        told = {key: outcome[key] for key in ("status", "failure_category", "evidence_refs") if key in outcome}
        self._tell(claim, "reported", **told)
        return True

    def _tell(self, claim: Json, boundary: str, **more: Any) -> None:
        if not claim["watched"]:
            return
        event = {
            "boundary": f"runner_{boundary}",
            "run": claim["snapshot"]["run"],
            "attempt_count": claim["snapshot"]["attempt_count"],
            "claim_id": claim["claim_token"],
            "runner_id": self._id,
            "observed_at": now(),
            **more,
        }
        with suppress(OSError):  # being watched must never change what the runner does
            self._call("record_runner_shadow_event", event=event)

    def _call(self, route: str, **arguments: Any) -> Json:
        return post(f"{self._url}/{route}", self._token, arguments)


def _execute(script: str, run_id: str) -> Json:
    evidence, verifier = {"evidence_refs": [f"artifact:{run_id}"]}, {"verifier_result_refs": [f"tests:{run_id}"]}
    outcomes: dict[str, Json] = {
        "succeed": {"status": "completed", **evidence},
        "verify": {"status": "verifying", **evidence, **verifier, "review_result_refs": [f"review:{run_id}"]},
        "skip_review": {"status": "verifying", **evidence, **verifier},
        "fail": {"status": "failed", "failure_category": "timeout"},
        "block": {"status": "blocked", "failure_category": "policy_denied"},
    }
    return outcomes[script]
