//! A sidecar that decides whether an LLM agent's tool call may run.
