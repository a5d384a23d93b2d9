"""The local Slack as a chat page, for trying the bot in a browser."""

from bot.playground.chat.page import Chat, Mode

__all__ = ["Chat", "Mode"]
