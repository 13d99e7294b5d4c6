"""Typed drafts: a pydantic model or a dataclass, as the JSON that is verified."""

import copy
import dataclasses
import json
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from agentgate.core.errors import InputError
from agentgate.core.records import Draft

_MAX_DEPTH = 64


@dataclasses.dataclass(frozen=True)
class TypedDraft:
    text: str
    choices: tuple[str, ...]
    """The paths of the leaves that are enums or literals."""
    kind: Any
    """The value's type."""
    instance: Any
    """A copy that nobody else holds, so that what was verified cannot change afterwards."""

    @classmethod
    def of(cls, value: object, kind: Any = None) -> "TypedDraft":
        choices: list[str] = []
        data = _as_data(value, (), choices, False)
        try:
            instance = copy.deepcopy(value)
        except Exception as error:
            raise InputError(f"The {type(value).__name__} cannot be copied ({error}). Give plain data.") from error
        return cls(json.dumps(data, ensure_ascii=False, indent=2), tuple(choices), kind or type(value), instance)


def is_value(given: object) -> bool:
    """Whether it can only be meant as a typed draft. A dict or a list may as well be a mistake."""
    is_record = isinstance(given, BaseModel) or (dataclasses.is_dataclass(given) and not isinstance(given, type))
    return is_record and not isinstance(given, Draft)


def parsed(text: str, kind: Any) -> Any:
    """The value that a typed draft's text stands for. With no `kind`, plain data."""
    try:
        return json.loads(text) if kind is None else TypeAdapter(kind).validate_json(text, by_name=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The value is no longer valid: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except ValueError as error:
        raise InputError(f"The value is no longer JSON: {error}.") from None


def _as_data(value: object, path: tuple[str, ...], choices: list[str], is_literal: bool) -> object:
    """Every field, as its holder has it. A model's own serialiser could leave one out, which would go unverified."""
    where = ".".join(path) or "the value"
    if len(path) > _MAX_DEPTH:
        raise InputError(f"The value is nested over {_MAX_DEPTH} deep at {path[0]}, or holds itself. Flatten it.")
    if isinstance(value, BaseModel) and value.__pydantic_root_model__:  # importing RootModel would build a model
        return _as_data(dict(value)["root"], path, choices, is_literal)
    if (fields := _fields(value)) is not None:
        return {
            name: _as_data(each, (*path, name), choices, _has_literal(kind)) for name, (each, kind) in fields.items()
        }
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        return [_as_data(each, (*path, str(at)), choices, is_literal) for at, each in enumerate(items)]
    if is_literal or isinstance(value, Enum):
        choices.append(".".join(path))
    if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
        raise InputError(f"Cannot verify {where}: it is {value}. Give a number, or None.")
    try:
        if isinstance(value, bytes | bytearray) or hasattr(value, "__next__") or hasattr(value, "get_secret_value"):
            raise PydanticSerializationError("it has no text of its own")
        return f"{value:f}" if isinstance(value, Decimal) else to_jsonable_python(value)
    except PydanticSerializationError:
        raise InputError(
            f"Cannot verify {where}: a {type(value).__name__} cannot be serialised. Give text, a number or a date."
        ) from None


def _fields(value: object) -> dict[str, tuple[object, object]] | None:
    """By name, each with its annotation. None for a leaf or a list."""
    if isinstance(value, BaseModel):
        declared = type(value).model_fields
        return {name: (each, name in declared and declared[name].annotation) for name, each in value}
    if dataclasses.is_dataclass(value):
        return {each.name: (getattr(value, each.name), each.type) for each in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(to_jsonable_python(key, fallback=str)): (each, None) for key, each in value.items()}
    return None


def _has_literal(annotation: object) -> bool:
    return get_origin(annotation) is Literal or any(map(_has_literal, get_args(annotation)))
