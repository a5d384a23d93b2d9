"""The pieces of a digest: reading channels, summarising them, the bot's own account, and the page."""
