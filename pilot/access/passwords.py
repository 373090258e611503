"""Which passwords are too easy to guess. It is one of Django's validators, so `pilot changepassword` asks it too."""

import re
from itertools import pairwise
from typing import Any

from django.contrib.auth.password_validation import CommonPasswordValidator
from django.core.exceptions import ValidationError

_SHORTEST = 12
_FEWEST_CHOICES = 6
_RUNS = ("abcdefghijklmnopqrstuvwxyz", "01234567890", "qwertyuiopasdfghjklzxcvbnm", "1qaz2wsx3edc4rfv", "!@#$%^&*()")
_NEIGHBOURS = {pair for run in _RUNS for way in (run, run[::-1]) for pair in pairwise(way)}
_REPEATED = re.compile(r"(.+?)\1+", re.DOTALL)
_AROUND_A_WORD = re.compile(r"^[\W\d_]+|[\W\d_]+$")


class GuessablePasswordValidator(CommonPasswordValidator):
    def validate(self, password: str, user: Any = None) -> None:
        if flaw := self._flaw(password, user.username if user else ""):
            raise ValidationError(flaw)

    def _flaw(self, password: str, name: str) -> str:
        if len(password) < _SHORTEST:
            return f"must have {_SHORTEST} characters or more"
        text = password.lower().strip()
        unit = repeated[1] if (repeated := _REPEATED.fullmatch(text)) else text
        word = _AROUND_A_WORD.sub("", unit)
        choices = 1 + sum(pair[0] != pair[1] and pair not in _NEIGHBOURS for pair in pairwise(unit))
        if text.isdigit():
            return "must not be digits alone; try a few unrelated words"
        if name and name.lower() in (unit, word):
            return "must not be the user's name; try a few unrelated words"
        if {text, unit, word} & self.passwords:
            return "is a common password, or close to one; try a few unrelated words"
        if choices < _FEWEST_CHOICES:
            return "is mostly a repetition or a run of keys; try a few unrelated words"
        return ""
