import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pilot.config.cli import main

ROOT = Path(__file__).parents[2]
PAIRS = ROOT / "tests/fixtures/definitions/pairs"


@pytest.fixture
def diff(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(["diff", *map(str, words)])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)

    def run(*words):
        identity = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"]
        subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True)

    run("init")
    return run


def pair(name):
    return PAIRS / name / "parent.yaml", PAIRS / name / "child.yaml"


def write(name, *ids, more=""):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("steps:\n" + "".join(f"- id: {json.dumps(step_id)}\n" for step_id in ids) + more)
    return name


def commit(git):
    git("add", ".")
    git("commit", "-m", "Change")


def test_text_lists_the_changes_and_the_line_that_declares_a_rename(diff):
    code, out, _ = diff(*pair("one-renamed"))
    assert code == 0
    assert "accepted: 1 added, 1 removed, 4 retained, 1 rewired\n  removed  charge card\n" in out
    assert "  added    payment.capture\n  rewired  stock.reserve\n" in out
    assert out.endswith('renamed_from: "charge card"\n')


def test_json_has_the_verdict_the_report_and_the_errors(diff):
    code, out, _ = diff(*pair("renumbered"), "--output", "json")
    answer = json.loads(out)
    assert (code, answer["verdict"], answer["errors"][0]["rule"]) == (1, "rejected", "no_steps_retained")
    assert list(answer["report"]) == [
        *("added", "removed", "retained", "changed", "renamed", "rename_hints", "warnings", "rewired")
    ]


def test_a_duplicate_in_the_parent_rejects_and_names_that_file(diff):
    code, out, _ = diff(write("old.yaml", "a", "a"), write("new.yaml", "a"))
    assert code == 1
    assert "error (duplicate_step_id): old.yaml: line 3" in out


@pytest.mark.parametrize("output", ["text", "json"])
def test_an_unreadable_file_exits_2_with_a_message_and_no_result(diff, output):
    code, out, err = diff(write("old.yaml", "a", more="- ["), write("new.yaml", "a"), "--output", output)
    assert (code, out) == (2, "")
    assert err.startswith("pilot: old.yaml: line 4: is not valid YAML")


@pytest.mark.parametrize("words", [["w.yaml"], ["w.yaml", "absent.yaml"], ["w.yaml", "."]])
def test_misuse_exits_2(diff, words):
    write("w.yaml", "a")
    assert diff(*words)[0] == 2


def test_markdown_keeps_an_id_as_text(diff):
    _, out, _ = diff(write("old.yaml", "a"), write("new.yaml", "a", "x|`<b>@team"), "--output", "markdown")
    assert "| added | `` x\\|`<b>@team `` |" in out


def test_annotations_point_at_the_line_and_stay_on_one_line_each(diff):
    files = write("old.yaml", "a", more="owner: x"), write("a,b.yaml", "100%", "100%")
    _, out, _ = diff(*files, "--output", "github")
    lines = out.splitlines()
    assert lines[0].startswith('::error file=a%2Cb.yaml,line=3,title=duplicate_step_id::"100%25"')
    assert [line.split()[0] for line in lines] == ["::error", "::error", "::warning", "::notice"]


def test_against_a_revision_judges_each_file_and_a_new_one_is_a_first_version(diff, git):
    write("flows/[kept].yaml", "a"), write("cut.yaml", "a")
    commit(git)
    files = write("flows/[kept].yaml", "a", "b"), write("cut.yaml", "z"), write("new.yaml", "n")
    code, out, _ = diff("--against", "HEAD", *files, "--output", "json")
    assert code == 1
    assert [(file["verdict"], file["report"]["retained"]) for file in json.loads(out)["files"]] == [
        *(("accepted", ["a"]), ("rejected", []), ("accepted", []))
    ]


def test_a_moved_file_keeps_its_parent(diff, git):
    padding = "".join(f"# note {n}\n" for n in range(30))
    write("old.yaml", "a", more=padding)
    commit(git)
    git("mv", "old.yaml", "new.yaml")
    assert diff("--against", "HEAD", write("new.yaml", "z", more=padding))[0] == 1


def test_the_commit_that_mends_a_duplicate_passes(diff, git):
    write("w.yaml", "a", "a")
    commit(git)
    code, out, _ = diff("--against", "HEAD", write("w.yaml", "a", "b"))
    assert code == 0
    assert "warning: in the parent, " in out
    assert '"a" is the id of two steps' in out


@pytest.mark.parametrize("revision", ["no-such-branch", "", "--all", "f" * 40])
def test_an_unknown_revision_is_never_taken_for_a_first_version(diff, git, revision):
    write("w.yaml", "a")
    commit(git)
    code, _, err = diff(f"--against={revision}", "w.yaml")
    assert code == 2
    assert "unknown_revision" in err


def test_one_unreadable_file_does_not_hide_the_others(diff, git):
    code, out, err = diff("--against", "HEAD", "absent.yaml", write("w.yaml", "a"))
    assert (code, "absent.yaml" in err, "w.yaml: accepted" in out) == (2, True, True)


@pytest.mark.parametrize("args", [[], ["--format", "native"], ["--output=github"], ["--against", "HEAD"]])
def test_the_pre_commit_hook_passes_a_first_commit_and_stops_a_renumbering_whatever_its_args(diff, git, args):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    words = [*hook["entry"].split()[1:], *args, write("v.yaml", "z"), write("w.yaml", "a")]
    assert main(words) == 0
    commit(git)
    write("w.yaml", "z")
    assert main(words) == 1


def test_diff_loads_no_django_and_makes_no_home(tmp_path):
    program = "import sys; from pilot.config.cli import main; sys.exit(main(sys.argv[1:]) or 'django' in sys.modules)"
    environment = {**os.environ, "PILOT_HOME": str(tmp_path / "home")}
    done = subprocess.run([sys.executable, "-c", program, "diff", *pair("inserted")], env=environment, cwd=ROOT)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])


def test_the_commit_that_mends_an_unreadable_file_passes_with_a_warning(diff, git):
    write("w.yaml", "a", more="- [")
    commit(git)
    code, out, _ = diff("--against", "HEAD", write("w.yaml", "a"))
    assert (code, "warning: the parent is unreadable" in out) == (0, True)


def test_annotations_name_files_from_the_repositorys_root(diff, git, tmp_path, monkeypatch):
    write("flows/w.yaml", "a")
    commit(git)
    monkeypatch.chdir("flows")
    for name in (write("w.yaml", "z"), tmp_path / "flows/w.yaml"):
        assert diff("--against", "HEAD", name, "--output", "github")[1].startswith("::error file=flows/w.yaml,")
