"""An agent of the OpenAI Agents SDK behind the gate. Needs the extra `openai-agents`, and no key."""

from agents import Agent, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message

from agentgate import Gate
from agentgate.integrations.openai_agents import GatedAgent
from shop import QUESTION, SCRIPTS, show, verifier

set_tracing_disabled(True)

for name, answers in SCRIPTS.items():
    agent = Agent(name="support", model=ScriptedModel([assistant_message(each)] for each in answers))

    gated = GatedAgent(agent, Gate(verifier=verifier))
    show(name, gated.run_sync(QUESTION))
