"""agentgate makes an LLM's draft safe to sign."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentgate.public import *  # noqa: F403
else:
    # The first use of any name imports them all. So a command that only reads the store need not load the agents.
    def __getattr__(name: str) -> object:
        public = import_module("agentgate.public")
        globals().update({each: getattr(public, each) for each in (*public.__all__, "__all__")})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
        return globals()[name]

    def __dir__() -> list[str]:
        __getattr__("__all__")
        return list(globals())
