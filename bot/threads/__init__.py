"""A run as Slack sees it: where it speaks, what it reads there, its status card and its replies."""
