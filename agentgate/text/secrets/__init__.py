"""The one finder of secrets, for drafts, sources, tool results, reports, ledgers and recordings.

A secret is told by its own form (`private_keys`, `tokens`) or by the name that it is given (`named`). To mask a
harmless value in a source costs one fact, and to stop a draft for one costs the run. So each find says whether it is
certain: a generated value is, and `hunter2`, which may be a manual's example, is not. Both are masked in sources, and
only the first stops a draft.
"""

from agentgate.text.secrets.finder import Secret, find_secrets
from agentgate.text.secrets.masking import MASK, has_mask, mask_data, mask_secrets, masked

__all__ = ["MASK", "Secret", "find_secrets", "has_mask", "mask_data", "mask_secrets", "masked"]
