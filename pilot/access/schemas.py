"""What a request may say of users and tokens."""

from typing import Annotated

from pydantic import Field

from pilot.core.revisions import Revision
from pilot.core.roles import Role
from pilot.core.validation.base import Record
from pilot.core.validation.values import Refs, SafeRef, SafeSummary

Password = Annotated[str, Field(strict=True, max_length=1024, repr=False)]


class NewUser(Record):
    username: SafeRef
    role: Role
    projects: Refs = ()
    password: Password


class UserChange(Record):
    role: Role
    projects: Refs = ()
    is_active: bool = False
    password: Password = ""
    revision: Revision = ""


class TokenRequest(Record):
    role: Role
    projects: Refs = ()
    label: SafeSummary = ""
    form_key: Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$", repr=False)] = ""


class NewToken(TokenRequest):
    owner: SafeRef


class NewServiceAccount(TokenRequest):
    name: SafeRef
