"""The pages that are timed, with filters that fit the seeded history."""

from benchmarks import workload
from benchmarks.site import Site
from pilot.core.times import DAY

EMPTY = "an empty page"


def addresses(site: Site) -> dict[str, str]:
    project, automation = workload.BUSIEST
    busiest = site.value(f"SELECT id FROM runs_automation WHERE ref = '{automation}'")
    first_ns = site.value("SELECT MIN(time_ns) FROM runs_run")
    middle_ns = first_ns + workload.HISTORY_DAYS // 2 * DAY
    mismatches = f"SELECT id FROM runs_run WHERE automation_id = {busiest} AND verdict = 'mismatch'"
    run = site.value(f"{mismatches} ORDER BY time_ns DESC LIMIT 1")
    divergence = site.value("SELECT id FROM runs_divergence ORDER BY count DESC LIMIT 1")
    own, day = f"project_id={project}&automation_id={automation}", workload.stamp(middle_ns)[:10]
    filters = {
        "no filter": "",
        "a deep page": f"cursor=after.{first_ns + 2 * DAY}.1",
        "project": f"project_id={project}",
        "automation": own,
        "the rarest automation": "project_id=archive&automation_id=nightly",
        "verdict": "verdict=mismatch",
        "project and two verdicts": f"project_id={project}&verdict=missing_shadow,excused",
        "dates": f"since={workload.stamp(first_ns)[:10]}&until={day}",
        "run id": f"run_id={site.value(f'SELECT ref FROM runs_run WHERE id = {run}')}",
        "id prefix, common": "q=run-",
        "id prefix, only old runs": "q=run-000",
        "input ref": "input_ref=jira:OPS-3",
        "divergence": f"divergence={divergence}",
        "rule": f"rule={site.value('SELECT MIN(id) FROM runs_rule')}",
        "anomaly": "flag=anomaly",
        "failed current side": f"{own}&flag=current_failed",
        "an old version": f"workflow={automation}&workflow_version=1",
        "tag": "tag=region:region-1",
        "step": "step=charge",
        "failed step": "step=charge&step_status=failed&side=shadow",
    }
    return {
        EMPTY: "/empty/",
        "overview": "/",
        "a run": f"/runs/{run}/",
        "divergences": "/divergences/",
        "readiness": f"/automations/{busiest}/readiness/",
        "segments": f"/automations/{busiest}/segments/",
        "rates": f"/automations/{busiest}/rates/",
        "status": "/status/",
        "step credit": f"/workflows/{site.value('SELECT MIN(id) FROM versions_workflow')}/steps/",
        **{f"runs: {name}": f"/runs/?{query}" for name, query in filters.items()},
    }
