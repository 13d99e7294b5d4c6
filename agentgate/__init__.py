"""agentgate makes an LLM's draft safe to sign."""
