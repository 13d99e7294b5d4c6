"""A function that a model may call, with its declared effect."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, get_args, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from agentgate.core.errors import ToolError, UsageError

Effect = Literal["read", "write", "emit"]


class Parameters(Protocol):
    """What a model is told of a tool's arguments, and the check on what it sends."""

    @property
    def description(self) -> str: ...
    @property
    def schema(self) -> dict[str, Any]: ...
    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]: ...


@dataclass(frozen=True)
class FromSignature:
    """Parameters read from a function's signature and docstring, on first use."""

    function: Callable[..., Any]
    hidden: frozenset[str] = frozenset()

    @cached_property
    def _docstring(self) -> tuple[str, dict[str, str | None]]:
        import docstring_parser

        parsed = docstring_parser.parse(inspect.getdoc(self.function) or "")
        return (parsed.description or "").strip(), {entry.arg_name: entry.description for entry in parsed.params}

    @cached_property
    def _names(self) -> list[str]:
        return [name for name in inspect.signature(self.function).parameters if name not in self.hidden]

    @cached_property
    def _model(self) -> type[BaseModel]:
        parameters = inspect.signature(self.function).parameters
        hints = get_type_hints(self.function, include_extras=True) if inspect.isroutine(self.function) else {}
        fields: dict[str, Any] = {}
        # Numbered fields under aliases let a parameter be called `schema`, `json` or `_id`.
        for index, name in enumerate(self._names):
            default = ... if parameters[name].default is inspect.Parameter.empty else parameters[name].default
            described: dict[str, Any] = {"description": text} if (text := self._docstring[1].get(name)) else {}
            fields[f"p{index}"] = (hints.get(name, Any), Field(default, alias=name, **described))
        return create_model("arguments", __config__=ConfigDict(extra="forbid"), **fields)

    @property
    def description(self) -> str:
        return self._docstring[0]

    @cached_property
    def schema(self) -> dict[str, Any]:
        try:
            return compact_schema(self._model)
        except (PydanticUserError, NameError) as error:
            name = getattr(self.function, "__name__", "a tool")
            raise UsageError(f"A parameter of {name} has no JSON schema ({error}). Give it a plain type.") from error

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return dict(zip(self._names, self._model.model_validate(arguments).__dict__.values(), strict=True))
        except ValidationError as error:
            raise ToolError(f"Invalid arguments: {explain(error)}") from error


@dataclass(frozen=True)
class _Redescribed:
    original: Parameters
    description: str

    @property
    def schema(self) -> dict[str, Any]:
        return self.original.schema

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return self.original.validate(arguments)


def compact_schema(model: type[BaseModel]) -> dict[str, Any]:
    """A JSON schema is sent with every request, so it has no titles, and no `null` for what may be left out."""
    from pydantic.json_schema import GenerateJsonSchema

    class Compact(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

        def default_schema(self, schema: Any) -> dict[str, Any]:
            if schema.get("default", ...) is None and schema["schema"]["type"] == "nullable":
                return self.generate_inner(schema["schema"]["schema"])
            return super().default_schema(schema)

    return {key: value for key, value in model.model_json_schema(schema_generator=Compact).items() if key != "title"}


def explain(error: ValidationError) -> str:
    """What is wrong and where, without the input, which may be draft text."""
    return "; ".join(f"{'.'.join(map(str, each['loc'])) or 'value'}: {each['msg']}" for each in error.errors()[:5])


@dataclass(frozen=True)
class Tool:
    """Made by `@tool`. It can still be called like the function that it wraps."""

    name: str
    effect: Effect
    function: Callable[..., Any]
    parameters: Parameters
    given: Mapping[str, Any] = field(default_factory=dict)
    """Values for the parameters that the model does not see."""
    copied: frozenset[str] = frozenset()
    """Parameters that repeat a source's words. Receipts leave them out, or they would pass for the agent's writing."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **{**self.given, **keywords})

    def hiding(self, *names: str) -> "Tool":
        return replace(self, parameters=FromSignature(self.function, frozenset(names)))

    def using(self, **given: Any) -> "Tool":
        return replace(self, given={**self.given, **given})


def renamed(original: Tool, name: str, description: str) -> Tool:
    return replace(original, name=name, parameters=_Redescribed(original.parameters, description))


@overload
def tool(function: Callable[..., Any], /, *, effect: Effect = "write", name: str | None = None) -> Tool: ...
@overload
def tool(*, effect: Effect = "write", name: str | None = None) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, *, effect: Effect = "write", name: str | None = None
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a sync or async function a tool. Its schema comes from the signature and the docstring.

    A tool that declares no effect counts as `write`, so no Verifier can have it.
    """
    if effect not in get_args(Effect):
        raise UsageError(f'A tool\'s effect is "read", "write" or "emit", not {effect!r}.')
    if function is None:
        return lambda function: tool(function, effect=effect, name=name)
    if not callable(function):
        raise UsageError(f'{function!r} is not a function. Write @tool(effect="read") above one.')
    label = name or getattr(function, "__name__", "")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", label):
        raise UsageError(f"{label!r} cannot be a tool's name. Pass name= with letters, digits, _ or -.")
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise UsageError(f"Tool {label} takes `{parameter}`. A model can only fill named parameters.")
    return Tool(label, effect, function, FromSignature(function))
