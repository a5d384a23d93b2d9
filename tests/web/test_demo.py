import asyncio
import contextlib
import os
import re
import shutil
import signal

import aiohttp
import pytest
from playwright.async_api import async_playwright

from bot.errors import UsageError
from bot.playground import story
from bot.playground.chat.markup import EMOJI, Dialect
from bot.playground.github import LocalGitHub
from bot.playground.slack import LocalSlack
from handlers.demo import demo, setups
from tests.repos import ROOT, write_files
from tests.world import PATIENCE, finished

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@contextlib.asynccontextmanager
async def web_demo(world, *arguments, **variables):
    """Gives the link that it prints."""
    process = await world.spawn("demo", "--web", *arguments, **variables)
    try:
        said = await asyncio.wait_for(process.stdout.readuntil(b"Ctrl-C"), PATIENCE)
        yield re.search(r"http://127\.0\.0\.1:\S+", said.decode())[0]
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.send_signal(signal.SIGINT)
        done = await finished(process)
        assert done.status == 0, done.err


@pytest.fixture
def broken_sandbox(tmp_path):
    """A PATH on which bubblewrap fails."""
    folder = write_files(tmp_path / "bin", {"bwrap": "#!/bin/sh\nexit 1\n"})
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
async def test_a_visitor_with_no_sandbox_gets_a_proven_fix_in_the_browser(world, broken_sandbox):
    async with web_demo(world, PATH=broken_sandbox) as link, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page, complaints = await browser.new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)

        async def send(text, form="#say"):
            await page.fill(f"{form} textarea", text)
            await page.press(f"{form} textarea", "Enter")

        async def suggested(label):
            await page.click(f".suggestions >> text='{label}'")
            await page.keyboard.press("Enter")

        await page.goto(link)
        assert re.search("(?i)scripted.*WITHOUT A SANDBOX", await page.inner_text(".notice"))
        await suggested("Report a bug")
        await page.wait_for_selector("#thread >> text=Fixed, with proof")
        await page.wait_for_selector("#thread .reaction >> text=👀")
        await send("@loopbot <img src=x> and the totals?", "#reply")
        await page.wait_for_selector("#thread .markdown >> text=has no lines")
        assert "<img src=x>" in await page.inner_text("#thread")
        await page.click("#thread a >> text=pull request #1")
        await page.wait_for_selector(".page >> text=Proven fix")

        await page.click("text=App Home")
        await page.click("button >> text=Pause")
        await page.click("button >> text=Resume")
        await page.click("nav >> text=#feedback")
        await send("The login is broken")
        await page.wait_for_selector(".note >> text=has no lines")
        await suggested("Set a goal")
        await page.wait_for_selector("nav >> text=make split bills add up")

        await page.set_viewport_size({"width": 360, "height": 700})
        assert not await page.evaluate(OVERFLOWS)
        await page.goto(link.partition("/chat")[0])
        await page.click("text=make split bills add up")
        await page.wait_for_selector(".timeline")
        assert (await page.locator(".plot .value").all_text_contents())[:2] == ["33", "66"]
        assert "SCRIPTED" in await page.inner_text("main") and not await page.evaluate(OVERFLOWS)
        assert not complaints
        await browser.close()
    assert not world.model.requests


async def test_live_uses_ones_own_key_and_a_copy_of_the_repository(world):
    def original():
        files = (path for path in world.sample.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in files}

    before = original()
    world.config = {"repos": {"mine": story.sample_settings(str(world.sample))}}
    async with (
        web_demo(world, "--live", "--repo", world.sample) as link,
        aiohttp.ClientSession(link.partition("/chat")[0], cookie_jar=aiohttp.CookieJar(unsafe=True)) as http,
    ):

        async def read(path):
            return await (await http.get(path)).text()

        async def has_a_pull_request():
            return "Proven fix" in await read("/chat?pull=1")

        assert (await http.post("/chat/say", json={})).status == 401
        page = await read(f"/chat{link.partition('/chat')[2]}")
        assert "Real Claude" in page and "scripted" not in page
        report = {"channel": re.search(r'data-channel="(\w+)"', page)[1], "text": story.FIXABLE}
        assert (await http.post("/chat/say", data=report)).status == 415
        for mistake in ({"text": ""}, {"text": "/nonsense"}, {"channel": "C0"}, {"thread": "1.1"}):
            assert (await http.post("/chat/say", json=report | mistake)).status == 400
        assert (await http.post("/chat/click", json={"action": "stop", "value": "stop L9"})).status == 400
        assert not world.model.requests
        await http.post("/chat/say", json=report)
        await world.until(has_a_pull_request)
    assert world.asked("agent") and original() == before
    assert not (world.slack.calls or world.github.calls or (world.folder / "home").exists())


async def test_live_refuses_what_is_no_repository_and_never_does_without_a_sandbox(world, broken_sandbox, monkeypatch):
    monkeypatch.chdir(world.folder)
    for path, words in (("missing", "not a folder"), ("shop/tests", "top folder of a git clone")):
        with pytest.raises(UsageError, match=words):
            await setups.live(world.stage, path)
    (world.folder / "loopbot.toml").write_text("sandbox.unsandboxed = true")
    monkeypatch.setenv("PATH", broken_sandbox)
    with pytest.raises(UsageError, match="never runs without a sandbox"):
        await setups.live(world.stage, "shop")


@pytest.mark.parametrize(
    ("web", "live", "repo", "words"),
    [(False, True, None, "needs --web"), (False, True, ".", "needs --web"), (True, False, ".", "needs --live")],
)
def test_options_that_make_no_sense_are_refused(web, live, repo, words):
    with pytest.raises(UsageError, match=words):
        demo(web, live, repo)


def test_the_page_can_draw_each_emoji_of_the_bots():
    source = "".join(path.read_text() for path in ROOT.glob("bot/**/*.py"))
    assert set(re.findall(r'":([a-z_]+):[ "]', source)) - {"memory"} <= EMOJI.keys()  # that one is SQLite's


async def test_markup_is_rendered_and_text_stays_text(tmp_path):
    slack = LocalSlack()
    dialect = Dialect(slack, LocalGitHub(tmp_path))
    assert dialect.as_sent("@loopbot a<b `@loopbot`") == f"<@{slack.bot_user}> a&lt;b `@loopbot`"
    for mrkdwn, html in {
        "*a _b_* snake_case_name `*&lt;c&gt;*` :eyes:": "<b>a <i>b</i></b> snake_case_name <code>*&lt;c&gt;*</code> 👀",
        "&lt;b&gt; &amp;lt; <script>": "&lt;b&gt; &amp;lt; script",
        "<javascript:go()|here> <!channel>": "here !channel",
        '<https://example.test/"x|&lt;i&gt;>': '<a href="https://example.test/&#34;x">&lt;i&gt;</a>',
    }.items():
        assert dialect.mrkdwn(mrkdwn) == html
    html = dialect.markdown("**a** <script> ![x](https://example.test/x) [y](javascript:go()) [z](//example.test)")
    assert "<strong>a</strong>" in html
    assert not re.search('<script|<img|href="(javascript|//)', html)
