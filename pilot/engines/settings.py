"""What a source's table may say. An engine adds its own keys in a subclass of `Source`."""

import os
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictBool, StrictStr, model_validator

from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import Side
from pilot.core.validation.base import Record
from pilot.core.validation.values import MAX_FIELDS, MAX_TAGS, SafeRef, mapping_of_at_most
from pilot.engines.faults import SourceError, SourceFault
from pilot.formats.reports.flags import named_zone
from pilot.formats.reports.paths import WHOLE, ResultPath
from pilot.formats.reports.run_ids import RunIdTemplate
from pilot.outgoing.clients import is_web_address

OutputKind = Literal["result", "step", "artifact", "params"]
PARAMS = "params."

_RUN_ID_PARTS = ("scheduled", "start", "id", "partition")
_SPAN = re.compile(r"([+-]?\d{1,6}) ?(s|sec|second|m|min|minute|h|hour|d|day|w|week)s?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST_SPAN = timedelta(days=36_500)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CHOSEN_BY = {"result": "the run's result", "step": "`step`", "artifact": "`artifact`", "params": "`params = true`"}


class Output(NamedTuple):
    """Something of a run that a path can lead into. A mapped step's is the list of its items'."""

    kind: OutputKind
    name: str = ""  # of the step or the artifact
    key: str = ""  # which of a step's outputs: an XCom's key, or an asset's


def _span(value: object) -> timedelta:
    found = _SPAN.fullmatch(value.strip().lower()) if isinstance(value, str) and not value.endswith("ms") else None
    if not found or abs(span := timedelta(seconds=int(found[1]) * _SECONDS[found[2][0]])) > _LONGEST_SPAN:
        raise RefusedError("invalid_span", 'must be a number with its unit, such as "30s", "15m", "-2h" or "7d"')
    return span


def _since(value: object) -> timedelta | datetime:
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value) if re.match(r"\d{4}-", value) else abs(_span(value))
    except ValueError:
        value = None
    if isinstance(value, date) and value.year >= 1970:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if isinstance(value, timedelta):
        return value
    raise RefusedError("invalid_span", 'must be a span such as "30d" or "12h", or a date such as 2026-06-01')


def _every(span: timedelta) -> timedelta:
    if not timedelta(seconds=1) <= span <= timedelta(hours=1):
        raise RefusedError("out_of_range", 'must be from "1s" to "1h"')
    return span


def _template(text: str) -> RunIdTemplate:
    return RunIdTemplate(text.strip(), "", "{scheduled:%Y-%m-%d}")


def _run_id(text: str) -> str:
    names = _template(text).spelled_names
    if not names or not all(name in _RUN_ID_PARTS or name.startswith(PARAMS) for name in names):
        raise RefusedError("invalid_option", "must be made of {scheduled}, {start}, {id}, {partition} or {params.PATH}")
    for name in names:
        if name.startswith(PARAMS):
            ResultPath(name.removeprefix(PARAMS))
    return text


def _path(text: str) -> str:
    ResultPath(text)
    return text


def _zone_name(name: str) -> str:
    named_zone(name)
    return name


def _variable(name: str) -> str:
    if not _VARIABLE.fullmatch(name):
        raise RefusedError("invalid_option", "must be the name of an environment variable, not the secret itself")
    return name


def _web_address(text: str) -> str:
    if not is_web_address(text := text.strip()):
        raise RefusedError("invalid_url", "must begin with http:// or https://")
    if re.match(r"[^/]*//[^/]*@|.*[?#]", text):
        raise RefusedError("invalid_url", "must have no user, password, ? or #; use `username` and `password_env`")
    return text.rstrip("/")


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Span = Annotated[timedelta, PlainValidator(_span)]
Variable = Annotated[StrictStr, AfterValidator(_variable)]
WebAddress = Annotated[StrictStr, AfterValidator(_web_address)]


class Pick(Record):
    """One value to keep of each run. Text alone stands for its `path`."""

    path: Annotated[StrictStr, AfterValidator(_path)] = WHOLE
    step: StrictStr = ""
    key: StrictStr = ""
    artifact: StrictStr = ""
    params: StrictBool = False
    hash: StrictBool = False

    @model_validator(mode="before")
    @classmethod
    def _from_a_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.step) + bool(self.artifact) + self.params > 1:
            raise RefusedError("invalid_option", "must have only one of `step`, `artifact` and `params`")
        if self.key and not self.step:
            raise RefusedError("invalid_option", "needs a `step`", "key")
        return self

    @property
    def output(self) -> Output:
        if self.step:
            return Output("step", self.step, self.key)
        return Output("artifact", self.artifact) if self.artifact else Output("params" if self.params else "result")

    @cached_property
    def compiled(self) -> ResultPath:
        return ResultPath(self.path)


class Pipeline(Record):
    """How a pipeline's runs are keyed, and what is kept of them."""

    run_id: Annotated[StrictStr, AfterValidator(_run_id)] = ""
    timezone: Annotated[StrictStr, AfterValidator(_zone_name)] = ""
    shift: Span = timedelta()
    fields: Annotated[dict[SafeRef, Pick], mapping_of_at_most(MAX_FIELDS)] = {}
    tags: Annotated[dict[SafeRef, Pick], mapping_of_at_most(MAX_TAGS)] = {}

    @cached_property
    def template(self) -> RunIdTemplate | None:
        return _template(self.run_id) if self.run_id else None

    @cached_property
    def zone(self) -> tzinfo:
        return named_zone(self.timezone) or UTC

    @property
    def picks(self) -> dict[str, Pick]:
        """By the key that each has in the file."""
        return {f"{kind}.{name}": pick for kind in ("fields", "tags") for name, pick in getattr(self, kind).items()}

    def keys_by(self, part: str) -> bool:
        """Whether the run id is built from `scheduled`, say, or from `params`."""
        names = self.template.spelled_names if self.template else ("scheduled", "partition")
        return any(name.partition(".")[0] == part for name in names)

    @property
    def outputs(self) -> frozenset[Output]:
        return frozenset(pick.output for pick in self.picks.values())


class Source(Pipeline):
    """A table under `sources`. Its own `run_id`, `fields` and `tags` are those of every pipeline."""

    offered: ClassVar[tuple[OutputKind, ...]]  # what its engine lets a path lead into

    name: SafeRef
    engine: StrictStr
    url: WebAddress = Field(repr=False)
    ui_url: WebAddress = Field(default="", repr=False)
    token_env: Variable = ""
    project: SafeRef
    side: Side
    include: Annotated[tuple[StrictStr, ...], BeforeValidator(_one_or_more), Field(min_length=1)] = ("*",)
    automations: dict[StrictStr, SafeRef] = {}
    pipelines: dict[StrictStr, Pipeline] = {}
    since: Annotated[timedelta | datetime, PlainValidator(_since)] = timedelta(days=30)
    every: Annotated[Span, AfterValidator(_every)] = timedelta(seconds=15)
    follow: StrictBool = True

    @model_validator(mode="after")
    def _picks_what_the_engine_has(self) -> Self:
        for pipeline in self.all_settings:
            for key, pick in pipeline.picks.items():
                if pick.output.kind not in self.offered:
                    ways = " or ".join(_CHOSEN_BY[kind] for kind in self.offered)
                    raise RefusedError("invalid_option", f"must be picked by {ways} on this engine", key)
        return self

    @property
    def all_settings(self) -> list[Pipeline]:
        return [self, *self.pipelines.values()]

    def reads(self, pipeline: str) -> bool:
        return any(fnmatchcase(pipeline, glob) for glob in self.include)

    @property
    def exact_pipelines(self) -> tuple[str, ...] | None:
        """Those to read, if `include` has no glob. An engine can then be asked for them alone."""
        return None if any(map(_is_glob, self.include)) else self.include

    @property
    def named_pipelines(self) -> list[str]:
        """Those that the file spells out, and reads."""
        named = (*(name for name in self.include if not _is_glob(name)), *self.automations, *self.pipelines)
        return [name for name in dict.fromkeys(named) if self.reads(name)]

    def automation_of(self, pipeline: str) -> str:
        return self.automations.get(pipeline) or _one_word(pipeline)

    def workflow_of(self, pipeline: str) -> str:
        return f"{self.engine}:{_one_word(pipeline)}"

    def settings_of(self, pipeline: str) -> Pipeline:
        if (own := self.pipelines.get(pipeline)) is None:
            return self
        given = {key: getattr(own if key in own.model_fields_set else self, key) for key in Pipeline.model_fields}
        given |= {"fields": self.fields | own.fields, "tags": self.tags | own.tags}
        return Pipeline.model_construct(None, **given)

    @property
    def hashes(self) -> bool:
        return any(pick.hash for settings in self.all_settings for pick in settings.picks.values())

    def first_read_since(self, now: datetime) -> datetime:
        return self.since if isinstance(self.since, datetime) else max(now - self.since, datetime.fromtimestamp(0, UTC))


def secret_in(variable: str) -> str:
    """Nothing if the file names no variable."""
    secret = os.environ.get(variable, "").strip("\r\n") if variable else ""
    if variable and not (secret and secret.isprintable()):
        raise SourceError(SourceFault.NO_SECRET)
    return secret


def _is_glob(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?[")


def _one_word(name: str) -> str:
    """A flow may be called `Daily Orders`, and a ref has no spaces."""
    return "_".join(name.split())
