"""status/ and config/."""

from typing import Annotated

from django.http import HttpResponse
from pydantic import Field, StrictStr
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef
from pilot.programme.config.export import export_config
from pilot.programme.config.file import read_config
from pilot.programme.config.plan import Change, plan_config
from pilot.programme.config.services import apply_config
from pilot.programme.status.schemas import Status, StatusQuery
from pilot.programme.status.selectors import read_status
from pilot.storage.transactions import read_snapshot
from pilot.web.api import Answer, ApiView, answer, operation

_SECONDS_TO_JUDGE = 2


class ConfigQuery(Record):
    project_id: OptionalRef = ""


class ConfigFile(Record):
    source: Annotated[StrictStr, Field(description="The text of a TOML file.")]


class ExportedConfig(Answer):
    source: str


class ConfigChanges(Answer):
    changes: list[Change]


class ProgrammeStatus(ApiView):
    @operation(Capability.READ, query=StatusQuery, answers=Status)
    def get(self, request: Request) -> HttpResponse:
        """Every automation's phase, next step and expected date, by project and name."""
        return answer(read_status(self.actor, self.query(StatusQuery), seconds=_SECONDS_TO_JUDGE))


class Config(ApiView):
    @operation(Capability.READ, query=ConfigQuery, answers=ExportedConfig)
    def get(self, request: Request) -> HttpResponse:
        """The settings, owners and rules of your projects, as a config file."""
        return answer(ExportedConfig(source=export_config(self.actor, self.query(ConfigQuery).project_id)))

    @operation(Capability.APPROVE, body=ConfigFile, answers=ConfigChanges)
    def post(self, request: Request) -> HttpResponse:
        """Make the projects and automations that a config file names match it, all or nothing."""
        return answer(ConfigChanges(changes=apply_config(self.actor, read_config(self.body(ConfigFile).source))))


class ConfigPlan(ApiView):
    @operation(Capability.READ, body=ConfigFile, answers=ConfigChanges)
    def post(self, request: Request) -> HttpResponse:
        """What applying a config file would change. Nothing is saved."""
        wanted = read_config(self.body(ConfigFile).source)
        with read_snapshot():
            return answer(ConfigChanges(changes=plan_config(self.actor, wanted)))
