"""The base of every record: frozen, closed to unknown keys, and with errors that hold no input."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from pilot.core.errors import Problem, RefusedError, UnsafeMetadataError
from pilot.core.times import parse_time
from pilot.core.validation.leaks import find_leak

T = TypeVar("T")

_MAX_PROBLEMS = 20
_MAX_LOOKED_AT = 10_000
_SHORT_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,31}")
_REWORDED = {
    "missing": ("required", "is required"),
    "extra_forbidden": ("unknown_key", "is not a known key"),
    "invalid_key": ("unknown_key", "is not a known key"),
    "model_type": ("not_an_object", "must be an object"),
    "dict_type": ("not_an_object", "must be an object"),
    "tuple_type": ("not_a_list", "must be a list"),
    "string_type": ("not_text", "must be text"),
    "string_unicode": ("invalid_unicode", "must be valid Unicode"),
    "int_type": ("not_an_integer", "must be a whole number"),
    "int_parsing": ("not_an_integer", "must be a whole number"),
}
_RULES = {
    "literal_error": "unknown_value",
    "enum": "unknown_value",
    "too_long": "too_many",
    "too_short": "too_few",
    **dict.fromkeys(("greater_than", "greater_than_equal", "less_than", "less_than_equal"), "out_of_range"),
}
_declared_names: set[str] = set()


class Record(BaseModel):
    """Building one from bad values raises `refusal`, never pydantic's own error, which would carry the input."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)
    refusal: ClassVar[type[RefusedError]] = UnsafeMetadataError

    def __init__(self, /, **values: Any) -> None:
        self._refusing(super().__init__, **values)

    # Without this mark, pydantic would build every nested record through the __init__ above.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        _declared_names.update(field.alias or name for name, field in cls.model_fields.items())

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        try:  # as `_refusing` does, less a call for each report
            record: Self = cls.__pydantic_validator__.validate_python(obj, **options)
        except ValidationError as error:
            problems = _problems(error)
        else:
            return record
        raise cls.refusal.of(problems)

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        return cls._refusing(super().model_validate_json, json_data, **options)

    @classmethod
    def _refusing(cls, build: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        try:
            return build(*args, **kwargs)
        except ValidationError as error:
            problems = _problems(error)
        raise cls.refusal.of(problems)  # outside the except block, so that pydantic's error is not chained to it

    @classmethod
    def from_stored(cls, document: Mapping[str, Any]) -> Self:
        """From its own JSON, unchecked: a later, stricter screen must not make what is stored unreadable."""
        values = {
            name: _as_declared(field.annotation, document[key])
            for name, field in cls.model_fields.items()
            if (key := field.alias or name) in document
        }
        return cls.model_construct(**values)

    def revalidated(self, **options: Any) -> Self:
        """A checked deep copy. `model_construct` and `model_copy` skip validation, so boundaries call this."""
        return self.model_validate(_plain(self), **options)


def _as_declared(declared: Any, value: Any) -> Any:
    if get_origin(declared) is Annotated:
        return _as_declared(get_args(declared)[0], value)
    if get_origin(declared) is UnionType and get_args(declared)[1:] == (NoneType,):
        return None if value is None else _as_declared(get_args(declared)[0], value)
    if declared is datetime:
        return parse_time(value)
    if get_origin(declared) is tuple:
        return tuple(_as_declared(get_args(declared)[0], item) for item in value)
    if get_origin(declared) is None and isinstance(declared, type):
        if issubclass(declared, Record):
            return declared.from_stored(value)
        if issubclass(declared, Enum):
            return declared(value)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def _problems(error: ValidationError) -> list[Problem]:
    if error.error_count() > _MAX_LOOKED_AT:  # listing a million faults takes a gigabyte
        return [Problem(None, "too_many", f"has more than {_MAX_LOOKED_AT:,} faults")]
    return [_problem(detail) for detail in error.errors(include_input=False, include_url=False)[:_MAX_PROBLEMS]]


def _problem(detail: ErrorDetails) -> Problem:
    kind, location = detail["type"], detail["loc"]
    path: list[str] = []
    under = ""
    for part in location:
        is_a_fields_name = path == ["fields"]
        if is_a_fields_name or not (isinstance(part, int) or part in _declared_names):
            # A mapping's key is submitted text. It is repeated only if it reads as a name, and passes the screen.
            if _SHORT_IDENTIFIER.fullmatch(name := str(part)) and not find_leak(name):
                if kind == "extra_forbidden":
                    path.append(name)
                elif is_a_fields_name and location[-1] == part:
                    under = f"the value of {name} "
            break
        path.append(str(part))

    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, RefusedError):
        rule, message = cause.rule, cause.message
        path += [cause.field] if cause.field else []
    else:
        rule, message = _REWORDED.get(kind) or (_RULES.get(kind, kind), detail["msg"].replace("Input should", "must"))
    if path and path[-1].isdigit():
        message = f"item {int(path.pop()) + 1} {message}"
    return Problem(".".join(path) or None, rule, under + message)
