- id: agentgate
  name: agentgate
  description: Check the facts in documents against the code and other sources.
  entry: agentgate check --no-store
  language: python
  # The hook's environment has no extras of itself, and a docx or PDF source needs them.
  additional_dependencies: [".[docx,pdf]"]
  # Otherwise pre-commit hides the warnings of a check that passes, and its notes on what was not read.
  verbose: true
  types: [markdown]
  # One process reads the sources once for all documents.
  require_serial: true
