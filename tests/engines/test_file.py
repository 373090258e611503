import re
from pathlib import Path

import pytest

from pilot.core.errors import RefusedError
from pilot.engines.file import load_sources
from pilot.engines.settings import Pick, Source

ROOT = Path(__file__).parents[2]
FILE = """[sources.old]
engine = "airflow"
url = "http://airflow.example.test/"
project = "löhne"
side = "current"
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "sources.toml").write_bytes(text.encode(encoding))
    return load_sources(tmp_path / "sources.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_windows_saves_it(tmp_path, encoding):
    assert load(tmp_path, FILE.replace("\n", "\r\n"), encoding) == load(tmp_path, FILE)


@pytest.mark.parametrize(
    ("line", "field", "rule"),
    [
        ('password = "x9private"', "password", "secret_in_file"),
        ('token_env = "x9private.token"', "token_env", "invalid_option"),
        ('username = "x9private"', "", "required"),
        ('ui_url = "https://me:x9private@airflow.example.test"', "ui_url", "invalid_url"),
        ('runid = "{id}"', "runid", "unknown_key"),
        ('run_id = "{ds}"', "run_id", "invalid_option"),
        ('run_id = "nightly"', "run_id", "invalid_option"),
        ('run_id = "{scheduled:YYYY}"', "run_id", "invalid_option"),
        ("since = 30", "since", "invalid_span"),
        ('every = "500ms"', "every", "invalid_span"),
        ('timezone = "Mars"', "timezone", "invalid_option"),
        ("include = []", "include", "too_few"),
        ('fields.rows = { step = "a", path = "x9private[" }', "fields.rows.path", "invalid_path"),
        ('fields.rows = { stepp = "a" }', "fields.rows.stepp", "unknown_key"),
        ('fields.rows = { artifact = "a" }', "fields.rows", "invalid_option"),
        ('pipelines.a.tags.b = { step = "a", params = true }', "pipelines.a.tags.b", "invalid_option"),
    ],
)
def test_a_mistake_is_named_by_its_key_and_not_repeated(tmp_path, line, field, rule):
    with pytest.raises(RefusedError) as raised:
        load(tmp_path, FILE + line)

    assert (raised.value.field, raised.value.rule) == (f"sources.old.{field}".rstrip("."), rule)
    assert "x9private" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FILE + "token = x9private", "line 6"),
        (FILE.replace("sources.", "source."), "[sources.old]"),
        (FILE.replace("airflow", "luigi"), "airflow, "),
        (FILE + "#" * 2**20, "1 MiB"),
    ],
    ids=range(4),
)
def test_a_file_that_holds_no_source_says_why(tmp_path, text, words):
    with pytest.raises(RefusedError, match=re.escape(words)):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/guides/{name}.md" for name in ("sources", "airflow", "prefect", "dagster"))]
)
def test_the_manuals_files_are_valid(tmp_path, page):
    files = re.findall(r"^```toml.*?\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)

    assert files
    assert all(load(tmp_path, text) for text in files)


def test_the_manual_names_every_key():
    text = (ROOT / "docs/guides/sources.md").read_text("utf-8")

    assert [key for key in {*Source.model_fields, *Pick.model_fields} - {"name"} if f"`{key}" not in text] == []
