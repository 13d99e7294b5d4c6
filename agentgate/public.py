"""The names that `import agentgate` offers."""

from agentgate.agents.brief import Brief
from agentgate.agents.drafter import Drafter
from agentgate.agents.finalizer import Finalizer
from agentgate.agents.verifier import Verifier
from agentgate.change.git_change import GitChange
from agentgate.chat import Answer, Stream
from agentgate.core.decisions import Decision
from agentgate.core.errors import (
    AgentgateError,
    DecisionRefused,
    GateBlocked,
    InputError,
    RunConflict,
    StepFailed,
    StoreError,
    ToolError,
    UsageError,
)
from agentgate.core.limits import Limits
from agentgate.core.progress import Progress
from agentgate.core.records import Claim, Draft, Evidence, LoggedClaim, OpenClaim, Step, Turn, Usage, Verdict, Waiver
from agentgate.core.report import Report
from agentgate.core.result import Result
from agentgate.gate import Gate
from agentgate.load_draft import GivenDraft
from agentgate.run import Run
from agentgate.sources.documents import Documents
from agentgate.sources.folder import Folder
from agentgate.sources.retriever import Retriever
from agentgate.sources.source import Document, Source
from agentgate.sources.sql.database import Database
from agentgate.sources.sql.tables import Tables
from agentgate.sources.tool_history import ToolHistory
from agentgate.sources.web import Web
from agentgate.store.runs import Store
from agentgate.tools.tool import Tool, tool
from agentgate.tools.toolbox import Toolbox

__all__ = [
    "AgentgateError",
    "Answer",
    "Brief",
    "Claim",
    "Database",
    "Decision",
    "DecisionRefused",
    "Document",
    "Documents",
    "Draft",
    "Drafter",
    "Evidence",
    "Finalizer",
    "Folder",
    "Gate",
    "GateBlocked",
    "GitChange",
    "GivenDraft",
    "InputError",
    "Limits",
    "LoggedClaim",
    "OpenClaim",
    "Progress",
    "Report",
    "Result",
    "Retriever",
    "Run",
    "RunConflict",
    "Source",
    "Step",
    "StepFailed",
    "Store",
    "StoreError",
    "Stream",
    "Tables",
    "Tool",
    "ToolError",
    "ToolHistory",
    "Toolbox",
    "Turn",
    "Usage",
    "UsageError",
    "Verdict",
    "Verifier",
    "Waiver",
    "Web",
    "tool",
]
