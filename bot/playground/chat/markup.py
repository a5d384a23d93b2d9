"""Between what a person types, Slack's markup, and HTML in which no text can become a tag or a script."""

import re
from html import escape, unescape

from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.playground.github import LocalGitHub
from bot.playground.slack import LocalSlack

MRKDWN = re.compile(
    r"```\n?(?P<pre>(?s:.+?))```|`(?P<code>[^`\n]+)`|<(?P<token>[^<>\n]+)>|:(?P<emoji>[a-z0-9_+-]+):"
    r"|(?<![\w*])\*(?P<b>[^*\n]+)\*(?!\w)|(?<!\w)_(?P<i>[^_\n]+)_(?!\w)|(?<![\w~])~(?P<s>[^~\n]+)~(?!\w)"
)
PERMALINK = re.compile(r"https?://[^/]+/archives/(\w+)/p(\d+)(\d{6})(?:\?thread_ts=([\d.]+).*)?")
EMOJI = {
    "+1": "👍",
    "-1": "👎",
    "arrow_up": "⬆️",
    "black_square_for_stop": "⏹️",
    "bulb": "💡",
    "double_vertical_bar": "⏸️",
    "eyes": "👀",
    "grey_question": "❔",
    "hourglass": "⌛",
    "hourglass_flowing_sand": "⏳",
    "newspaper": "📰",
    "octagonal_sign": "🛑",
    "ok_hand": "👌",
    "repeat": "🔁",
    "rotating_light": "🚨",
    "speech_balloon": "💬",
    "tada": "🎉",
    "test_tube": "🧪",
    "twisted_rightwards_arrows": "🔀",
    "warning": "⚠️",
    "white_check_mark": "✅",
    "x": "❌",
}


class Dialect:
    def __init__(self, slack: LocalSlack, github: LocalGitHub) -> None:
        self._slack, self._github = slack, github
        self._markdown = MarkdownIt("js-default", {"html": False}).disable("image")

    def as_sent(self, typed: str) -> str:
        """As Slack's client would send it."""
        tokens = {f"@{user['name']}": f"<@{id}>" for id, user in self._slack.users.items()}
        tokens |= {f"#{it.name}": f"<#{it.id}|{it.name}>" for it in self._slack.channels.values() if not it.dm_with}
        text = escape(typed, quote=False)
        return re.sub(r"`[^`]*`|(?<!\w)[@#][\w-]+", lambda found: tokens.get(found[0].lower(), found[0]), text)

    def markdown(self, text: str) -> Markup:
        tokens = self._markdown.parse(text)
        for token in tokens:
            token.attrs.pop("style", None)  # a table's alignment, which the page's policy would refuse
            for link in (child for child in token.children or () if child.type == "link_open"):
                link.attrs = {"href": self._address(str(link.attrs["href"])) or "#"}
        return Markup(self._markdown.renderer.render(tokens, self._markdown.options, {}))

    def mrkdwn(self, text: str) -> Markup:
        html, start = Markup(), 0
        for found in MRKDWN.finditer(text):
            kind = str(found.lastgroup)
            html += unescape(text[start : found.start()]) + self._span(kind, found[kind])
            start = found.end()
        return html + unescape(text[start:])

    def _span(self, kind: str, text: str) -> Markup:
        if kind == "token":
            return self._token(*map(unescape, text.partition("|")[::2]))
        if kind == "emoji":
            return Markup.escape(EMOJI.get(text, f":{text}:"))
        inside = unescape(text) if kind in ("pre", "code") else self.mrkdwn(text)
        return Markup("<{0}>{1}</{0}>").format(kind, inside)

    def _token(self, target: str, label: str) -> Markup:
        if user := self._slack.users.get(target.removeprefix("@")):
            return Markup('<span class="mention">@{}</span>').format(user["name"])
        if channel := self._slack.channels.get(target.removeprefix("#")):
            return Markup('<a class="mention" href="/chat?channel={}">#{}</a>').format(channel.id, channel.name)
        if address := self._address(target):
            return Markup('<a href="{}">{}</a>').format(address, label or target)
        return Markup.escape(label or target)

    def _address(self, url: str) -> str | None:
        """The stand-ins have no pages, so links to them lead to this one."""
        if pull := next((pull for pull in self._github.pulls if pull.url == url), None):
            return f"/chat?pull={pull.number}"
        if (found := PERMALINK.fullmatch(url)) and found[1] in self._slack.channels:
            return f"/chat?channel={found[1]}&thread={found[4] or f'{found[2]}.{found[3]}'}"
        return url if url.startswith(("https://", "http://")) else None
