"""Unmodified clients against Responses, Anthropic's API and MCP."""
