"""What the proactive loop does with a report, in Slack and with runs."""
