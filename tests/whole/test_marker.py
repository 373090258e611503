"""Puts a marker in every input that pilot refuses or promises not to keep, and then looks for it everywhere."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import httpx
import pytest

from tests.support.reports import observed
from tests.support.seed import PASSWORD
from tests.support.site import wait_for
from tests.whole.routes import Upload, readable, routes, writes
from tests.whole.world import World

MARKER = "zq7marker"
LEAKS = (
    f"https://{MARKER}.test/x",
    f"user=me;password={MARKER}",
    f"{MARKER}@example.test",
    f"/home/{MARKER}/notes",
    f"ghp_{MARKER * 4}",
    f"{MARKER}\x00",
    MARKER * 300,
)


@contextmanager
def other_system(received):
    """Takes webhooks. To the durable shadow it is a system whose answers are full of secrets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if "hook" in self.path:
                received.append(body)
            is_failing = "failing" in body and "hook" not in self.path
            snapshot = {"run": json.loads(body).get("ref"), "status": "completed", "safe_summary": LEAKS[0]}
            answer = json.dumps({"error": MARKER} if is_failing else snapshot).encode()
            self.send_response(400 if is_failing else 200, MARKER)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Admin:
    """Signed in to the pages and the API at once. It notes every answer that holds the marker."""

    def __init__(self, site):
        self.echoes, self.asked = [], 0
        self._http = httpx.Client(base_url=site.url, timeout=60, trust_env=False)
        self._http.headers["Authorization"] = f"Bearer {site.token('admin')}"
        self.ask("GET", "/login/")
        assert self.post("/login/", {"username": "admin", "password": PASSWORD}).status_code == 303

    def ask(self, method, address, **how):
        answer = self._http.request(method, address, **how)
        self.asked += 1
        if answer.status_code >= 500 or MARKER in f"{answer.headers.multi_items()}{answer.text}".lower():
            self.echoes.append((method, address, answer.status_code, str(how)[:200]))
        return answer

    def post(self, address, form, **headers):
        files = {name: (value.name, value.content) for name, value in form.items() if isinstance(value, Upload)}
        data = {name: value for name, value in form.items() if name not in files}
        headers["X-CSRFToken"] = self._http.cookies["pilot_csrf"]
        return self.ask("POST", address, data=data, files=files or None, headers=headers)


def spoiled(value, leaks):
    """`value` once for each place in it, with a leak there: as a value, as a key, or under a key of its own."""
    if isinstance(value, dict):
        yield value | {next(leaks): "x"}
        for key, inner in value.items():
            yield from (value | {key: changed} for changed in spoiled(inner, leaks))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in spoiled(value[0], leaks))
    elif isinstance(value, Upload):
        yield from (
            Upload(f"{MARKER}.json", json.dumps(changed)) for changed in spoiled(json.loads(value.content), leaks)
        )
    else:
        yield from (next(leaks), next(leaks))


def spoil_every_body(admin, world):
    bodies, leaks = writes(world), cycle(LEAKS)
    for route in routes():
        for method in route.needs.keys() - {"GET"}:
            body, address = bodies[route.pattern][1], route.addresses(world.ids)[0]
            for n, changed in enumerate(spoiled(body, leaks) if body else ()):
                if route.is_api:
                    admin.ask(method, address, json=changed)
                else:
                    admin.post(address, changed, **({"HX-Request": "true"} if n % 2 else {}))
            if route.is_api and body:
                admin.ask(method, address, content=f'{{"{MARKER}": {MARKER}')


def spoil_every_query(admin, world):
    schema, leaks = admin.ask("GET", "/api/v1/schema/").json()["paths"], cycle(LEAKS)
    for route, (address, *_) in readable(world):
        if route.is_api:
            described = schema["/" + route.pattern.replace("<int:pk>", "{id}")]["get"].get("parameters", [])
            names = {parameter["name"] for parameter in described}
        else:
            source = re.sub(
                r'(?s)<form[^>]*method="post".*?</form>|<head>.*?</head>', "", admin.ask("GET", address).text
            )
            names = {a or b for a, b in re.findall(r' name="(\w+)"|[?;](\w+)=', source)} | {"cursor", "project_id"}
        for name in [*sorted(names), LEAKS[0]]:
            admin.ask("GET", address, params=httpx.URL(address).params.set(name, next(leaks)))


def hand_over_what_is_never_kept(admin, world):
    """Plain words, which no screen would catch."""
    project = {"project_id": world.project}
    objective = project | {"kind": "objective_text", "objective_text": f"Ask {MARKER} for the key"}
    assert admin.ask("POST", "/api/v1/intakes/", json=objective).status_code == 201
    assert admin.post("/intakes/", objective | {"objective_text": f"And {MARKER}"}).status_code == 303
    assert admin.post("/intakes/", objective | {"objective_title_hint": f"ask {MARKER}"}).status_code == 400

    source = f"# {MARKER}\nworkflow: kept\nnotes: {MARKER}\nsteps:\n- id: a\n  title: {LEAKS[0]}\n  prompt: {MARKER}\n"
    version = project | {"filename": f"{MARKER}.yaml", "source": source}
    assert admin.ask("POST", "/api/v1/versions/", json=version).status_code == 201
    for action in ("preview", "save"):
        file = Upload(f"{MARKER}.yaml", f"{source}- id: b\n  run: {MARKER}\n")
        assert admin.post("/workflows/new/", project | {"file": file, "action": action}).status_code < 400
    for broken in (
        f"{source}  {MARKER}: [",
        f"{source}- id: {LEAKS[0]}",
        f"<definitions {MARKER}",
        f"{MARKER} = {MARKER}",
    ):
        assert admin.ask("POST", "/api/v1/versions/", json=version | {"source": broken}).status_code == 400

    refused = observed("current", MARKER, project=MARKER, safe_summary=MARKER, status="")
    assert admin.ask("POST", "/api/v1/observations/", json=refused).status_code == 400
    table = f"run_id,status,safe_summary\nrow-1,completed,{LEAKS[0]}\n{MARKER},,x\n"
    for intent in ("preview", "import"):
        upload = {"files": Upload("runs.csv", table), "side": "current", "project": world.project, "automation": "a"}
        admin.post("/import/", upload | {"intent": intent})

    admin.post("/account/", {"old_password": MARKER, "password": MARKER * 2})
    admin.post("/login/", {"username": MARKER, "password": MARKER})
    admin.ask("GET", f"/setup/?code={MARKER}")
    admin.ask("GET", f"/login/?next={LEAKS[0]}")
    for address in (f"/{MARKER}", f"/api/v1/{MARKER}/", f"/static/{MARKER}", f"/healthz?require={MARKER}"):
        admin.ask("GET", address)
    admin.ask("GET", f"/api/v1/schema/?version={MARKER}&lang={MARKER}&format={MARKER}", headers={"Accept": MARKER})
    admin.ask("GET", f"/api/v1/schema/?version={MARKER}")
    admin.ask(MARKER.upper(), "/api/v1/schema/")
    admin.ask(MARKER.upper(), "/api/v1/runs/")
    for header in ("Host", "Authorization", "Accept", "Content-Type", "Origin", "Referer", "Cookie", "User-Agent"):
        admin.ask("GET", "/api/v1/runs/", headers={header: MARKER})
        admin.ask("POST", "/intakes/", headers={header: MARKER})


def ask_a_leaky_system(site, world):
    for run_id in ("leaking", "failing"):
        order = {"kind": "run_shadow", "connection": "leaky", **world.run, "run_id": run_id}
        started = site.ok("POST", "executions/", order)["id"]
        world.ids["executions"].append(started)
        wait_for(lambda started=started: site.get(f"executions/{started}/")["state"] not in ("queued", "running"))


@pytest.fixture
def webhooks(site):
    received = []
    with other_system(received) as url:
        site.env |= {
            "PILOT_LOG_LEVEL": "debug",
            "PILOT_WEBHOOK_URL": f"{url}/hook/{MARKER}",
            "PILOT_WEBHOOK_SECRET": MARKER,
            "PILOT_WEBHOOK_INTERVAL_SECONDS": "1",
            "PILOT_CONNECTIONS": json.dumps({"leaky": {"url": f"{url}/{MARKER}", "token": MARKER, "retries": 0}}),
        }
        yield received


def test_the_marker_is_in_no_file_log_page_metric_or_webhook(site, webhooks):
    world = World(site.start(), "kept")
    world.ids |= {"users": [1], "tokens": [1]}
    world.ids["imports"].insert(0, site.ok("POST", "imports/", role="admin")["id"])  # only its author adds rows
    admin = Admin(site)

    spoil_every_body(admin, world)
    spoil_every_query(admin, world)
    hand_over_what_is_never_kept(admin, world)
    ask_a_leaky_system(site, world)
    (site.folder / "runs.json").write_text(json.dumps(observed("current", safe_summary=LEAKS[0])))
    imported = site.command("import", "runs.json", "--side", "current")
    assert imported.returncode == 1 and MARKER not in imported.stdout + imported.stderr

    for noun in ("intakes", "versions", "workflows", "runs"):
        world.ids[noun] = [row["id"] for row in site.rows(f"{noun}/")]
    for address in ["/metrics", "/users/", *(address for _, addresses in readable(world) for address in addresses)]:
        admin.ask("GET", address)
    wait_for(lambda: "kept-project" in "".join(webhooks))

    assert admin.echoes == [] and admin.asked > 500
    assert MARKER not in "".join(webhooks)
    assert site.places_holding(MARKER) == site.places_holding(MARKER.upper()) == []
    assert site.places_holding(site.token("admin")[-20:]) == site.places_holding(PASSWORD) == []
    assert site.places_holding("kept-reason"), "the search finds what is kept"
    for line in site.log.read_text().splitlines():
        assert line.startswith("pilot is at") or json.loads(line)["event"]
