"""Tests against real servers. They run only with AGENTGATE_LIVE=1; docs/models.md has the commands."""

import os

import pytest

OPTED_IN = os.environ.get("AGENTGATE_LIVE") == "1"
DEFAULTS = {
    "ANTHROPIC_API_KEY": ["anthropic:claude-sonnet-5-6"],
    "OPENAI_API_KEY": ["openai:gpt-6.2-sol", "openai-chat:gpt-6.2-sol"],
}
MODELS = os.environ.get("AGENTGATE_LIVE_MODELS", "").replace(",", " ").split() or [
    name for key, names in DEFAULTS.items() if os.environ.get(key) for name in names
]


@pytest.fixture(params=MODELS if OPTED_IN and MODELS else [None])
def model_name(request):
    if not OPTED_IN:
        pytest.skip("calls a real model: run `make test-local`, or `make test-live` with a key")
    if request.param is None:
        pytest.fail("Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name models in AGENTGATE_LIVE_MODELS.", pytrace=False)
    return request.param


@pytest.fixture
def small_model():
    """Whether the model is too slow for long replies and too weak to be held to a right answer."""
    return os.environ.get("AGENTGATE_LIVE_SMALL") == "1"


@pytest.fixture
def output_cap(small_model):
    return 120 if small_model else 8000
