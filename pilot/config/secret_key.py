"""Holds every process to the secret key that the database was filled with. Hashes under two keys cannot be compared."""

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core import signing
from django.db import connection
from django.utils.crypto import salted_hmac

from pilot.config.home import SECRET_KEY_FILE
from pilot.config.models import KeyFingerprint
from pilot.core.errors import ConflictError, RefusedError

_VARIABLE = "PILOT_SECRET_KEY"
_SET_IT = "set it to the key that the server uses (by default the text of `secret-key` in the server's PILOT_HOME)"


def stored_hash(purpose: str, text: str) -> bytes:
    """For a keyed hash that the database keeps."""
    require_the_databases_key()
    return salted_hmac(purpose, text, algorithm="sha256").digest()


def require_the_databases_key() -> None:
    """A database that has no key yet takes this process's."""
    found = KeyFingerprint.objects.filter(pk=1).first() or _take_the_key()
    if found.fingerprint != _fingerprint():
        message = f"is not the key that this database was filled with; {_SET_IT}, or change keys with `pilot key adopt`"
        raise ConflictError("other_secret_key", message, _VARIABLE)


def require_a_key_to_upgrade_with(*, is_server: bool) -> None:
    """An upgrade may key hashes for good. Every home has generated a key, whether or not its server uses that one."""
    tables = connection.introspection.table_names()
    if KeyFingerprint._meta.db_table in tables and KeyFingerprint.objects.exists():
        return
    _require_a_lasting_key()
    if is_server or settings.PILOT.secret_key:
        return
    # PostgreSQL is reached from many homes.
    if connection.vendor == "postgresql" or (Session._meta.db_table in tables and _was_served_under_another_key()):
        message = f"is unset, and the database must be upgraded; start `pilot serve` first, or {_SET_IT}"
        raise RefusedError("no_secret_key", message, _VARIABLE)


def _was_served_under_another_key() -> bool:
    """The only trace that 1.0.0 left of its key is in the sessions that it signed."""
    if newest := Session.objects.order_by("-expire_date").first():
        try:
            signing.loads(newest.session_data, salt=SessionStore().key_salt)
        except signing.BadSignature:
            return True
    return False


def adopt_key() -> bool:
    """Makes this process's key the database's. False if it was so already."""
    _require_a_lasting_key()
    if KeyFingerprint.objects.filter(fingerprint=_fingerprint()).exists():
        return False
    KeyFingerprint.objects.update_or_create(pk=1, defaults={"fingerprint": _fingerprint()})
    return True


def _take_the_key() -> KeyFingerprint:
    _require_a_lasting_key()
    return KeyFingerprint.objects.get_or_create(pk=1, defaults={"fingerprint": _fingerprint()})[0]


def _require_a_lasting_key() -> None:
    """A command that only checks has made up a key if it found none."""
    if not (settings.PILOT.secret_key or (settings.PILOT.home / SECRET_KEY_FILE).exists()):
        message = f"has no secret key; start `pilot serve` first, or set {_VARIABLE}"
        raise RefusedError("no_secret_key", message, "PILOT_HOME")


def _fingerprint() -> str:
    return salted_hmac("pilot.secret_key", "fingerprint", algorithm="sha256").hexdigest()
