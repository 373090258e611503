"""Checks a password, and throttles guessing without keeping a name or an address."""

import time

from django.contrib.auth import authenticate
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from pilot.access.models import LoginAttempt, User
from pilot.access.selectors import folded, user_named
from pilot.core.errors import RefusedError, ThrottledError
from pilot.core.times import SECOND
from pilot.storage.transactions import delete_in_batches, write_transaction

COOL_OFF_MINUTES = 10
TRIES_PER_NAME = 5
TRIES_PER_ADDRESS = 50


def check_credentials(username: str, password: str, address: str) -> User:
    """Attempts count per address, so a stranger cannot lock a user out from elsewhere."""
    now = time.time_ns()
    named = user_named(username) if username.isprintable() else None
    # Failures count against one password, so any reset lifts the lock.
    address_hash, name_hash = _keyed(address), _keyed(f"{folded(username)} {named.password if named else ''}")
    from_address = LoginAttempt.objects.filter(address_hash=address_hash)
    for_name = from_address.filter(name_hash=name_hash)
    # The attempt is stored before it is counted or tried, so that parallel guesses count too.
    with write_transaction():
        _expired_attempts().delete()
        attempt = LoginAttempt.objects.create(address_hash=address_hash, name_hash=name_hash, time_ns=now)
    if for_name.count() > TRIES_PER_NAME or from_address.count() > TRIES_PER_ADDRESS:
        with write_transaction():
            attempt.delete()  # or knocking would prolong the wait
        advice = f"try again in {COOL_OFF_MINUTES} minutes"
        if for_name.count() >= TRIES_PER_NAME:
            advice += ", or ask an admin to reset your password"
        raise ThrottledError("too_many_attempts", f"too many failed sign-ins; {advice}")
    user = authenticate(username=named.username if named else "", password=password)  # as slow for an unknown name
    if not isinstance(user, User):
        raise RefusedError("wrong_credentials", "the name or the password is wrong")
    with write_transaction():
        for_name.delete()
    return user


def _keyed(text: str) -> str:
    return salted_hmac("pilot.sign_in", text, algorithm="sha256").hexdigest()


def end_all_sessions() -> None:
    with write_transaction():
        Session.objects.all().delete()


def forget_sign_ins() -> None:
    """Expired sessions and failed attempts go whether or not retention is on."""
    delete_in_batches(Session.objects.filter(expire_date__lt=timezone.now()))
    delete_in_batches(_expired_attempts())


def _expired_attempts() -> QuerySet[LoginAttempt]:
    return LoginAttempt.objects.filter(time_ns__lt=time.time_ns() - COOL_OFF_MINUTES * 60 * SECOND)
