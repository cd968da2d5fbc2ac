"""The one model name that help and errors suggest. Providers retire names, so a test checks it."""

EXAMPLE_MODEL = "openai:gpt-6.1-sol"
