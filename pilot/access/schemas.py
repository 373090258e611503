"""What a request may say of users and tokens."""

from typing import Annotated

from pydantic import Field

from pilot.core.revisions import Revision
from pilot.core.roles import Role
from pilot.core.validation.base import Record
from pilot.core.validation.values import Refs, SafeRef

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


class NewToken(Record):
    owner: SafeRef
    role: Role
    projects: Refs = ()
