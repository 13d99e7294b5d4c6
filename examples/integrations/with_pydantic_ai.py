"""A pydantic-ai agent behind the gate. Needs the extra `pydantic-ai`, and no key."""

import os

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from agentgate import Gate
from agentgate.integrations.pydantic_ai import GatedAgent
from shop import QUESTION, SCRIPTS, show, verifier

os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")


def scripted(answers: list[str]) -> FunctionModel:
    return FunctionModel(lambda messages, info: ModelResponse([TextPart(answers[len(messages) // 2])]))


for name, answers in SCRIPTS.items():
    agent = Agent(scripted(answers))

    gated = GatedAgent(agent, Gate(verifier=verifier))
    show(name, gated.run_sync(QUESTION))
