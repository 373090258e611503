"""Records that are judged by the default policy."""

from tests.support.reports import ago, both

WHY = {"reason": "Reviewed."}


def record(runs=320, start=32, end=2, *, name="run", shadow=lambda number: {}, **keys):
    """Pairs with varied outputs, from `start` to `end` hours ago. The first fails on both sides."""
    return [
        report
        for number in range(runs)
        for report in both(
            f"{name}-{number}",
            shadow(number),
            observed_at=ago(hours=start - (start - end) * number / (runs - 1)),
            status="completed" if number else "failed",
            fields={"rows": number},
            **keys,
        )
    ]


def route(api):
    return f"automations/{api.one('automations/')['id']}/"


def readiness(api):
    return api.get(f"{route(api)}readiness/")


def check(api, name):
    return next(found for found in readiness(api)["checks"] if found["name"] == name)


def runs_behind(api, figure):
    return {row["run_id"] for row in api.rows("runs/", project_id="shop", automation_id="billing", evidence=figure)}
