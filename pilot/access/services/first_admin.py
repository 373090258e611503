"""The one-time link that creates the first admin."""

import secrets

from pilot.access.models import SetupCode, User
from pilot.access.schemas import NewUser
from pilot.access.services.tokens import sha256
from pilot.access.services.users import create_user
from pilot.core.actor import LOCAL
from pilot.core.errors import ForbiddenError
from pilot.core.roles import Role
from pilot.storage.transactions import write_transaction


def has_admin() -> bool:
    # Service accounts do not count: making a token first must not leave nobody who can sign in.
    return User.objects.filter(is_service=False, is_active=True, role=Role.ADMIN).exists()


def new_setup_code() -> str | None:
    """A code that replaces any earlier one, or None once there is an admin."""
    if has_admin():
        return None
    code = secrets.token_urlsafe(24)
    with write_transaction():
        SetupCode.objects.update_or_create(pk=1, defaults={"sha256": sha256(code)})
    return code


def require_setup_code(code: str) -> None:
    if has_admin() or not SetupCode.objects.filter(sha256=sha256(code)).exists():
        raise ForbiddenError("invalid_link", "this link is used up or out of date; `pilot serve` prints the latest one")


def create_first_admin(code: str, username: str, password: str) -> User:
    request = NewUser(username=username, role=Role.ADMIN, password=password)
    with write_transaction():
        SetupCode.objects.select_for_update().first()
        require_setup_code(code)
        SetupCode.objects.all().delete()
        return create_user(LOCAL, request)
