"""What the CLI, the HTTP API and MCP share: type names, JSON to facts, and entries as JSON."""
