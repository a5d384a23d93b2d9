"""Reading Slack, and writing to it through the outbox."""
