"""Skills in the Agent Skills format, and a repository's own rules, as they are offered to the agent."""
