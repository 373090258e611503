"""The deployment page's own settings and nginx configuration, run for real on loopback."""

import re
import shutil
import ssl
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.reports import both
from tests.support.site import free_port, wait_for

PAGE = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
PASSWORD = "a password for tests"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def documented_settings():
    settings = dict(line.split("=") for line in blocks("ini")[0].splitlines())
    del settings["PILOT_HOME"]
    return settings


def test_the_deployment_check_is_clean_in_the_documented_set_up_and_not_without_it(blank_site):
    check = ("check", "--deploy", "--fail-level", "WARNING")
    done = blank_site.command(*check, **documented_settings())
    assert (done.returncode, done.stderr) == (0, "")
    assert "PILOT_BEHIND_TLS_PROXY" in blank_site.command(*check).stderr


@contextmanager
def nginx(site, configuration):
    """A client that trusts the certificate, and reaches the proxy under the documented name."""
    folder, port = site.folder, free_port()
    for documented, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8000": site.url,
        **dict.fromkeys(("/etc/ssl/pilot", "/var/log/nginx", "/etc/nginx"), str(folder)),
    }.items():
        configuration = configuration.replace(documented, here)
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}} "
        f"http {{ access_log off; {scratch} {configuration} }}".replace(
            f"_temp_path {folder}", f"_temp_path {folder}/t"
        )
    )
    trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
    headers = {"Host": f"pilot.example.com:{port}", "Origin": f"https://pilot.example.com:{port}"}
    client = httpx.Client(
        base_url=f"https://127.0.0.1:{port}", headers=headers, verify=trust, trust_env=False, timeout=60
    )

    def is_up():
        assert process.poll() is None
        with suppress(httpx.ConnectError):
            return client.get("/healthz").is_success

    with subprocess.Popen([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]) as process, client:
        try:
            wait_for(is_up)
            yield client
        finally:
            process.terminate()


def submit(client, address, **form):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(address).text)[1]
    return client.post(address, data=form | {"csrfmiddlewaretoken": token})


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_the_documented_proxy_carries_the_first_admin_the_api_and_sign_in(blank_site):
    site = blank_site
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out fullchain.pem"
    names = ["-subj", "/CN=pilot", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *certificate.split(), *names], cwd=site.folder, check=True, capture_output=True)
    site.env |= documented_settings() | {"PILOT_PROXY_USER_HEADER": "PilotUser"}
    site.start()
    link = re.search(r"https://pilot.example.com(/setup/\?code=\S+)", site.log.read_text())[1]
    bearer = {"Authorization": f"Bearer {site.token('operator')}"}
    plain, locations = blocks("nginx")

    assert site.call("GET", "/login/", token="").headers["Location"].startswith("https://")
    with nginx(site, plain) as client:
        created = submit(client, link, username="reviewer", password=PASSWORD)
        assert created.status_code == 303 and "max-age" in created.headers["Strict-Transport-Security"]
        assert all("Secure" in cookie for cookie in created.headers.get_list("Set-Cookie"))
        assert client.get("/users/").status_code == client.get("/static/pilot.css").status_code == 200
        client.cookies.clear()
        assert client.get("/users/", headers={"PilotUser": "reviewer"}).status_code == 302

        assert client.post("/api/v1/observations/", json=both("1") + both("2"), headers=bearer).json()["accepted"] == 4
        following = client.get("/api/v1/runs/?page_size=1", headers=bearer).json()["next"]
        assert following.startswith(client.headers["Origin"] + "/api/v1/runs/")
        too_large = client.post("/api/v1/observations/", content=b" " * 18 * 2**20, headers=bearer)
        assert too_large.json()["errors"][0]["rule"] == "body_too_large"

    (site.folder / "pilot.htpasswd").write_text(f"reviewer:{{PLAIN}}{PASSWORD}\nstranger:{{PLAIN}}{PASSWORD}\n")
    with nginx(site, plain[: plain.index("    location /")] + locations + "}") as client:
        assert client.get("/users/", auth=("reviewer", PASSWORD)).status_code == 200
        assert client.get("/users/", auth=("stranger", PASSWORD), headers={"PilotUser": "reviewer"}).status_code == 403
        assert client.get("/users/", headers={"PilotUser": "reviewer"}).status_code == 401
        assert client.get("/metrics", headers=bearer).status_code == 200
    assert link.partition("=")[2] not in (site.folder / "pilot.log").read_text()
