- id: agentgate
  name: agentgate
  description: Check the facts in documents against the code and other sources.
  entry: agentgate check --no-store
  language: python
  types: [markdown]
  # One process reads the sources once for all documents.
  require_serial: true
