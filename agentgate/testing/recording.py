"""Records what models answered in a run, and plays it back with no network."""

import json
import operator
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from itertools import takewhile, zip_longest
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, Self

from pydantic import ValidationError
from pydantic_core import to_json

from agentgate.core.errors import InputError, StepFailed, UsageError
from agentgate.core.records import Record, digest
from agentgate.history import first_field
from agentgate.models.protocol import Model, ModelLike, Reply, Request, connected
from agentgate.models.vendors import resolve_model
from agentgate.text.secrets import MASK, mask_data

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_MASKED = re.compile(f"{MASK}{{4,}}")
_TODAY = re.compile(r'(?<=\\"today\\":\\")[\d-]+')  # a Verifier is told the date, and a replay must work on any
_SHORTEST_SECRET = 16  # a shorter value, such as "password", may be an ordinary word of the draft
_SHOWN_CHARS = 60
_HOW = "Record it with record=True, or pytest --agentgate-record."


class _RecordedCall(Record):
    request: tuple[str, ...]
    """Keys of `parts`: the model and settings, the instructions, the tools, then each message."""
    reply: Reply


class _RecordingFile(Record):
    agentgate_recording: Literal[1]
    calls: tuple[_RecordedCall, ...]
    parts: dict[str, str]
    """Each turn repeats all that came before it, so every piece is stored once."""


class Recording:
    """Use it in a `with` block, and wrap each model in `model`. It replays `path` unless `record` is true.

    A reply is found by its request, not by its turn, so concurrent batches may come in any order.
    """

    def __init__(self, path: str | os.PathLike[str], *, record: bool = False) -> None:
        self._path = Path(path)
        self._is_recording = record
        self._is_open = False
        self._replies: dict[tuple[str, ...], list[Reply]] = {}
        self._parts: dict[str, str] = {}
        self._played = Counter[tuple[str, ...]]()
        self._problems: list[str] = []

    def __enter__(self) -> Self:
        self._replies, self._parts, self._played, self._problems = {}, {}, Counter(), []
        if not self._is_recording:
            saved = self._load()
            # Keyed anew, since the release that wrote the file may have masked less.
            parts = {key: _as_kept(part) for key, part in saved.parts.items()}
            keys = dict(zip(parts, _keys(list(parts.values())), strict=True))
            self._parts = {keys[key]: part for key, part in parts.items()}
            for each in saved.calls:
                self._replies.setdefault(tuple(keys.get(key, key) for key in each.request), []).append(each.reply)
        self._is_open = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._is_open = False
        # A gate turns these into the status `error`, on which a test that expects a blocked draft would pass.
        if self._problems and isinstance(error, Exception | None):
            raise AssertionError(self._problems[0]) from error
        if self._is_recording and error is None:
            self._save()

    def model(self, model: ModelLike) -> Model:
        """`model`, recorded or replayed. A replay needs neither its SDK nor its key."""
        if not self._is_open:
            raise UsageError("Use the recording in a `with` block: that is where it is loaded, checked and saved.")
        name = model if isinstance(model, str) else first_field(model, "name", "model_id") or type(model).__name__
        return self._wrap(name, resolve_model(model) if self._is_recording else None)

    def _wrap(self, name: str, real: Model | None) -> Model:
        """A model that records what `real` answers or, with none, replays."""

        @asynccontextmanager
        async def connect() -> AsyncIterator[Model]:
            async with AsyncExitStack() as opened:
                with self._noting_failure(name):
                    live = real and await opened.enter_async_context(connected(real))
                yield self._wrap(name, live)

        async def respond(request: Request) -> Reply:
            parts = _parts_of(name, request)
            if real is None:
                return self._play(parts)
            with self._noting_failure(name):
                reply = await real.respond(request)
            self._keep(parts, reply)
            return reply

        return SimpleNamespace(name=name, connect=connect, respond=respond)

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._problems.append(f"Nothing was recorded, because {name} failed: {error}")
            raise

    def _load(self) -> _RecordingFile:
        try:
            return _RecordingFile.model_validate_json(self._path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            raise InputError(f"There is no recording {self._path}. {_HOW}") from None
        except (OSError, UnicodeError, ValidationError) as error:
            raise InputError(
                f"{self._path} is not a recording of format 1, which this version reads. {_HOW}"
            ) from error

    def _save(self) -> None:
        order = sorted(self._replies, key=lambda request: (len(request), request))  # whichever batch came first
        calls = tuple(
            _RecordedCall(request=request, reply=reply) for request in order for reply in self._replies[request]
        )
        saved = _RecordingFile(agentgate_recording=1, calls=calls, parts=dict(sorted(self._parts.items())))
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(saved.model_dump_json(indent=1, exclude_defaults=True) + "\n", encoding="utf-8")

    def _keep(self, parts: Sequence[str], reply: Reply) -> None:
        self._parts.update(zip(_keys(parts), parts, strict=True))
        # What would not stop a draft stays, or the replay would emit another document.
        fields = mask_data(json.loads(_without_own_keys(reply.model_dump_json())), only_certain=True)
        self._replies.setdefault(_keys(parts), []).append(Reply.model_validate(fields))

    def _play(self, parts: Sequence[str]) -> Reply:
        request = _keys(parts)
        if not (replies := self._replies.get(request)):
            self._problems.append(f"{self._path} has no reply to this request: {self._difference(parts)} {_HOW}")
            raise StepFailed("not_recorded", self._problems[-1])
        self._played[request] += 1
        return replies[min(self._played[request], len(replies)) - 1]

    def _difference(self, parts: Sequence[str]) -> str:
        """Where the request departs from the recorded one that is most like it."""
        recorded = ([self._parts.get(key, "") for key in request] for request in self._replies)
        nearest = max(recorded, key=lambda old: (len({*old} & {*parts}), _shared(old, parts)), default=[])
        pairs = enumerate(zip_longest(nearest, parts, fillvalue=""))
        number, old, new = next((number, old, new) for number, (old, new) in pairs if old != new)
        # A fence is named after the hash of its text, and would always be the first thing to differ.
        old, new = (re.sub(r"(</?[a-z]+)-[0-9a-f]{12}>", r"\1>", each) for each in (old, new))
        start = max(0, _shared([old], [new]) - _SHOWN_CHARS)
        was, now = (each[start : start + 2 * _SHOWN_CHARS] for each in (old, new))
        place = ("the model", "the instructions", "the tools")[number] if number < 3 else f"message {number - 2}"
        return f"{place} changed from {was!r} to {now!r}."


def _parts_of(name: str, request: Request) -> list[str]:
    parts = [
        f"{name}, max_output_tokens={request.max_output_tokens}",
        request.system,
        json.dumps([each.model_dump() for each in request.tools], sort_keys=True),
        *(each.model_dump_json(exclude={"raw"}, exclude_defaults=True) for each in request.messages),
    ]
    return [_TODAY.sub("[today]", _as_kept(_without_own_keys(each))) for each in parts]


def _as_kept(part: str) -> str:
    """With one word for every secret, so that a replay needs no key of the same length."""
    with suppress(ValueError):
        data = json.loads(part)
        return _MASKED.sub("[secret]", part if (hidden := mask_data(data)) is data else to_json(hidden).decode())
    return _MASKED.sub("[secret]", mask_data(part))


def _keys(parts: Sequence[str]) -> tuple[str, ...]:
    return tuple(digest(each)[:16] for each in parts)


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of their common prefix."""
    return sum(takewhile(bool, map(operator.eq, "\n".join(first), "\n".join(second))))


def _without_own_keys(text: str) -> str:
    """The environment's keys are known by value, so they need no form or name that the finder knows."""
    for name, value in os.environ.items():
        if len(secret := value.strip()) >= _SHORTEST_SECRET and _SECRET_VARIABLE.search(name):
            text = text.replace(json.dumps(secret, ensure_ascii=False)[1:-1], "[secret]").replace(secret, "[secret]")
    return text
