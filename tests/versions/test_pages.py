import html
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template.loader import render_to_string
from django.urls import reverse

from pilot.runs.ingest.selectors import judged_observations
from pilot.runs.models import Run
from pilot.runs.search.pages.graph import run_graph_context
from pilot.versions.models import Version, Workflow
from tests.support.reports import both, observed, step
from tests.support.versions import chain, recorded

HTMX = {"HX-Request": "true"}
MARKUP = '<b onclick="x">&amp;'


def graph(page):
    found = re.search(r'data-graph="([^"]*)"', page)
    return found and {
        node["id"]: (node["tone"], node["notes"]) for node in json.loads(html.unescape(found[1]))["nodes"]
    }


def text_of(client, name, *arguments, **query):
    answer = client.get(reverse(name, args=arguments), query)
    assert answer.status_code == 200
    return answer.text


def test_a_version_page_marks_each_change_in_the_graph_and_the_table(api, signed_in):
    recorded(api, chain("a", "b", "c"))
    version = recorded(api, chain({"id": "a", "tries": 2}, "b>x", {"id": MARKUP, "title": MARKUP}))
    page = text_of(signed_in("viewer"), "version", version["id"])
    assert graph(page) == {
        "a": ("warn", ["~ changed: tries"]),
        "x": ("info", ["→ renamed from b"]),
        "c": ("bad", ["− removed"]),
        MARKUP: ("good", ["+ added"]),
    }
    assert re.findall(r"</span> (added|removed|changed|renamed)</span>", page) == [
        "changed",
        "renamed",
        "removed",
        "added",
    ]
    assert MARKUP not in page


def test_a_very_large_workflow_is_a_table_in_pages(api, signed_in):
    ids = [f"n{number}" for number in range(300)]
    recorded(api, chain(*ids))
    version, viewer = recorded(api, chain(*ids, "last")), signed_in("viewer")
    first = text_of(viewer, "version", version["id"])
    assert (graph(first), "too large to draw" in first, "<code>last<" in first) == (None, True, True)
    assert "<code>n298<" in text_of(viewer, "version", version["id"], page=2)
    assert "<code>last<" in text_of(viewer, "version", version["id"], only_changes="true")


def test_the_history_leads_to_the_diff_of_any_two_versions(api, signed_in):
    first, _, third = (
        recorded(api, source)["id"] for source in (chain("k", "a"), chain("k", "a>b"), chain("k", "b>c"))
    )
    viewer = signed_in("viewer")
    assert "billing" in text_of(viewer, "workflows")
    assert f'<option value="{first}"' in text_of(viewer, "workflow", Workflow.objects.get().pk)
    page = viewer.get(reverse("compare-versions"), {"against": first, "version": third}, follow=True).text
    assert graph(page)["c"] == ("info", ["→ renamed from a"])


@pytest.mark.parametrize("headers", [HTMX, {}])
@pytest.mark.parametrize(("ids", "says"), [("ab", "would be version 2"), ("z", "would be rejected")])
def test_a_preview_saves_nothing_and_never_sends_the_file_back(api, signed_in, headers, ids, says):
    recorded(api, chain("a"))
    form = {"project_id": "shop", "source": chain(*ids, prompt="canary"), "action": "preview"}
    page = signed_in("operator").post(reverse("new-version"), form, headers=headers).text
    assert (says in page, "canary" in page, Version.objects.count()) == (True, False, 1)


def test_an_uploaded_file_is_saved_under_its_name(signed_in):
    upload = SimpleUploadedFile("ci.yml", "jobs: {build: {}}".encode("utf-16"))
    answer = signed_in("operator").post(
        reverse("new-version"), {"project_id": "shop", "file": upload, "action": "save"}
    )
    version = Version.objects.get()
    assert (answer.url, version.workflow.ref, version.submitted_by) == (
        reverse("version", args=[version.pk]),
        "ci",
        "operator",
    )


def test_a_file_and_pasted_text_together_are_refused(signed_in):
    form = {"project_id": "shop", "file": SimpleUploadedFile("w.json", chain("a").encode()), "source": chain("b")}
    assert "one_source" in signed_in("operator").post(reverse("new-version"), form, headers=HTMX).text


def test_the_queue_and_the_form_say_what_a_rewrite_cuts_off_and_work_without_scripts(api, signed_in):
    recorded(api, chain("old.step"))
    api.send([observed("current", f"r{n}", workflow_version="1", steps=[step("old.step")]) for n in range(3)])
    rewrite, approver = recorded(api, chain("z", rewrite=True))["id"], signed_in("approver")
    for page in (text_of(approver, "rewrites"), text_of(approver, "version", rewrite)):
        assert "<strong>3 runs</strong> on the current side" in page
        assert "<code>old.step</code>" in page
    address, form = reverse("decide-version", args=[rewrite]), {"action": "decline", "reason": "Keep the ids"}
    assert signed_in("operator").post(address, form).status_code == 403
    assert approver.post(address, form).status_code == 303
    assert "Keep the ids" in text_of(approver, "rewrites")


def test_another_projects_pages_are_not_found(api, signed_in):
    recorded(api, chain("a"))
    rewrite, workflow = recorded(api, chain("z", rewrite=True))["id"], Workflow.objects.get().pk
    outsider = signed_in("approver", "other")
    for name, pk in (("version", rewrite), ("workflow", workflow), ("step-credit", workflow)):
        assert outsider.get(reverse(name, args=[pk])).status_code == 404
    assert "billing" not in text_of(outsider, "workflows") + text_of(outsider, "rewrites")
    assert outsider.post(reverse("new-version"), {"project_id": "shop", "source": chain("z")}).status_code == 403


def test_each_cell_of_step_credit_links_to_exactly_its_runs(api, signed_in):
    recorded(api, chain("k", "a & b", "gone")), recorded(api, chain("k", "a & b>c", "new"))
    results = [("1", "a & b", "ok"), ("1", "a & b", "failed"), ("2", "c", "ok"), ("2", "ghost", "ok"), ("7", "c", "ok")]
    api.send(
        [
            observed("current", f"r{n}", workflow_version=label, steps=[step(*result)])
            for n, (label, *result) in enumerate(results)
        ]
    )
    page = text_of(signed_in("viewer"), "step-credit", Workflow.objects.get().pk)
    queries = [html.unescape(query) for query in re.findall(rf'href="{reverse("runs")}(\?[^"]*)"', page)]
    assert [{row["run_id"] for row in api.get(f"runs/{query}")["results"]} for query in queries] == [
        {"r0", "r1"},
        {"r1"},
        {"r1"},
        {"r2"},
    ]
    for words in ("renamed from <code>a &amp; b", "began here", "ended here", "<code>ghost", "<code>7</code> (1 run)"):
        assert words in page


def drawn_run():
    run = Run.objects.get()
    return render_to_string("runs/detail/graph.html", run_graph_context(run, judged_observations(run)))


def test_a_run_is_drawn_with_both_sides_results_once_its_version_is_recorded(api, finish_jobs):
    shadow = {"workflow_version": "2", "steps": [step("a"), step("x", "failed"), step("new"), step("ghost")]}
    api.send(both(shadow=shadow, workflow_version="1", steps=[step("a"), step("b")]))
    assert drawn_run().strip() == ""
    recorded(api, chain("a", "b", "idle")), recorded(api, chain("a", "b>x", "new", "idle"))
    finish_jobs()
    assert graph(drawn_run()) == {
        "a": ("good", ["current: ok", "shadow: ok", "✓ same"]),
        "x": ("bad", ["current: ok", "shadow: failed", "→ renamed from b", "✕ differs"]),
        "new": ("info", ["current: no result", "shadow: ok", "≈ excused"]),
        "idle": ("idle", ["current: no result", "shadow: no result"]),
    }
    assert "1 reported step is not in it" in drawn_run()


def test_a_step_that_only_one_side_reported_is_never_drawn_as_the_same(api):
    recorded(api, chain("a"))
    api.send(both(shadow={"steps": []}, steps=[step("a")]))
    assert graph(drawn_run()) == {"a": ("idle", ["current: ok", "shadow: no result"])}


def test_a_hint_gives_the_line_to_add_only_while_it_can_still_be_added(api, signed_in):
    old, new, rewritten = ({"id": step_id, "tries": 2} for step_id in "abx")
    recorded(api, chain("k", old))
    in_effect, waiting = recorded(api, chain("k", new)), recorded(api, chain(rewritten, rewrite=True))
    for version, can_declare in ((in_effect, False), (waiting, True)):
        page = text_of(signed_in(), "version", version["id"])
        assert ("renamed_from" in page, "renamed_from" in version["advice"][0]) == (can_declare, can_declare)
        assert "under a new id" in page


def test_the_preview_of_a_long_workflow_shows_its_changes_first(api, signed_in):
    steps = [f"n{number}" for number in range(250)]
    recorded(api, chain(*steps))
    steps[240] = {"id": "n240", "tries": 2}
    form = {"project_id": "shop", "source": chain(*steps)}
    page = signed_in("operator").post(reverse("new-version"), form, headers=HTMX).text
    assert re.search(r"<tbody>.*?<code>(\w+)<", page, re.S)[1] == "n240"
