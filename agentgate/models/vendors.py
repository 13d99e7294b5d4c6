"""The two SDKs: how each is found, and how a client is made from the environment."""

import importlib.util
import os
from dataclasses import dataclass
from typing import Any

from agentgate.core.errors import StepFailed, UsageError

NO_KEY = "no-key"
"""Sent to a server of the user's choice when no key is set, because the SDKs will not send a request without one."""


@dataclass(frozen=True)
class Vendor:
    package: str
    """Also the name of the extra, and of the vendor in the price list."""
    client_class: str
    key_variable: str
    url_variable: str
    default_url: str

    @property
    def install(self) -> str:
        return f'Install the extra agentgate-verify[{self.package}]: in a clone, pip install ".[{self.package}]".'

    def require_installed(self, model_name: str) -> None:
        if importlib.util.find_spec(self.package) is None:
            raise UsageError(f"{model_name} needs the {self.package} package. {self.install}")

    def new_client(self, sdk: Any, http_client: Any, model_name: str) -> Any:
        """An async client. A server that the user names needs no key until it asks for one."""
        key, url = os.environ.get(self.key_variable, "").strip(), os.environ.get(self.url_variable, "").strip()
        settings = {"http_client": http_client, "max_retries": 0}
        if self.url_variable in os.environ:  # to the SDKs, a variable that is set but blank is an address
            settings["base_url"] = url or self.default_url
        make = getattr(sdk, self.client_class)
        if key:
            return make(api_key=key, **settings)
        if self.package == "anthropic":  # its SDK also finds tokens, profiles and workload identities
            try:
                client = make(**settings)
                if client.auth_token or client.credentials:
                    return client
            except sdk.CredentialsError:
                if os.environ.get("ANTHROPIC_PROFILE"):
                    raise
        if url:
            return make(api_key=NO_KEY, **settings)
        raise self.missing_key(model_name)

    def missing_key(self, model_name: str) -> StepFailed:
        return StepFailed("missing_key", f"{model_name} needs an API key. Set {self.key_variable}.")


ANTHROPIC = Vendor(
    "anthropic", "AsyncAnthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
)
OPENAI = Vendor("openai", "AsyncOpenAI", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")
