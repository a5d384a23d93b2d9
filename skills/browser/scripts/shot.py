"""Start a server, open one of its pages in headless Chromium, and save a picture. Needs only the standard library."""

import argparse
import base64
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

SECONDS = 120
QUIET_SECONDS = 0.3
SETTLE_SECONDS = 10
# Chromium's own sandbox cannot start inside Loopbot's, which confines it instead.
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe "
    # Its own window and menus would take as long as the page.
    "--no-startup-window --disable-extensions --disable-component-extensions-with-background-pages "
    "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI"
)


class Browser:
    """The DevTools protocol over a pipe: JSON messages, each ended by a NUL."""

    def __init__(self, process):
        self.process, self.unread, self.sent, self.session = process, b"", 0, {}
        self.loading, self.last_activity = set(), time.monotonic()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            self.observe(message.get("method"), message.get("params"))
        return message.get("result") or ({"errorText": message["error"]["message"]} if "error" in message else {})

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += self.process.stdout.read(1 << 20) or sys.exit("Chromium ended unexpectedly.")
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def observe(self, event, facts):
        if event == "Network.requestWillBeSent":
            self.loading.add(facts["requestId"])
        elif event in ("Network.loadingFinished", "Network.loadingFailed"):
            self.loading.discard(facts["requestId"])
            self.last_activity = time.monotonic()
        elif event == "Network.responseReceived" and (response := facts["response"])["status"] >= 400:
            print(f"HTTP {response['status']}: {response['url']}")
        elif event == "Runtime.exceptionThrown":
            print("Page error:", described(facts["exceptionDetails"].get("exception", {})))
        elif event == "Runtime.consoleAPICalled" and facts["type"] == "error":
            print("Console error:", *map(described, facts["args"]))

    def evaluate(self, code):
        answer = self.call("Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in answer:
            sys.exit(f"{code} failed: {described(answer['result'])}")
        return answer.get("result", {}).get("value")

    def settle(self):
        """Wait until the page has loaded and gone quiet. One that never does is shown as it is."""
        self.last_activity = started = time.monotonic()
        while time.monotonic() - started < SETTLE_SECONDS:
            loaded = self.evaluate("document.readyState") == "complete" and not self.loading
            if loaded and time.monotonic() - self.last_activity > QUIET_SECONDS:
                return
            time.sleep(0.05)


def described(value):
    return str(value.get("description") or value.get("value"))[:500]


@contextlib.contextmanager
def running(command, **streams):
    process = subprocess.Popen(["bash", "-c", command], start_new_session=True, bufsize=0, **streams)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def listens(address):
    with contextlib.suppress(OSError), socket.create_connection((address.hostname, address.port or 80), 1):
        return True
    return False


@contextlib.contextmanager
def serving(command, address):
    if listens(address):
        sys.exit(f"Something already listens at {address.netloc}. Stop it, so that --serve is what gets tested.")
    with tempfile.TemporaryFile() as log, running(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as server:
        deadline = time.monotonic() + SECONDS * 0.75
        while not listens(address):
            if server.poll() or time.monotonic() > deadline:
                log.seek(0)
                sys.exit(f"Nothing listens at {address.netloc}.\n{log.read()[-2000:].decode(errors='replace')}")
            time.sleep(0.05)
        yield


def picture(view):
    width, height = map(int, view.size.split("x"))
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        running(f'exec "$CHROME_PATH" {FLAGS} --user-data-dir="{profile}" 3<&0 4>&1 </dev/null >&2', **streams) as run,
    ):
        browser = Browser(run)
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.call("Emulation.setDeviceMetricsOverride", **screen)
        if error := browser.call("Page.navigate", url=view.url).get("errorText"):
            sys.exit(f"{view.url} does not load: {error}")
        browser.settle()
        for step in view.js:
            print(f"{step} gives {json.dumps(browser.evaluate(step))[:2000]}")
            browser.settle()
        shot = browser.call("Page.captureScreenshot")
        return base64.b64decode(shot.get("data") or sys.exit(f"Chromium took no picture: {shot['errorText']}"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", required=True, help="the command that starts the server")
    parser.add_argument("--url", required=True)
    parser.add_argument("--size", default="1280x800")
    parser.add_argument("--js", action="append", default=[], help="code to run in the page; may be repeated")
    view = parser.parse_args()
    if not re.match(r"http://(localhost|127\.0\.0\.1)(:\d{1,5})?([/?#]|$)", view.url):
        parser.error("--url must be a page of the project's own server, such as http://localhost:3000/")
    if not re.fullmatch(r"[1-9]\d{1,3}x[1-9]\d{1,3}", view.size):
        parser.error("--size must be like 1280x800")
    if not os.environ.get("CHROME_PATH"):
        sys.exit("There is no Chromium. The operator installs it, or sets chromium under [sandbox] in loopbot.toml.")
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"There was no picture after {SECONDS} s."))
    signal.alarm(SECONDS)
    scratch = Path(tempfile.gettempdir())
    with serving(view.serve, urlsplit(view.url)):
        (scratch / "shot.png").write_bytes(picture(view))
    (scratch / "view.json").write_text(json.dumps(vars(view)))
    print(f"Saved {scratch / 'shot.png'}")


if __name__ == "__main__":
    main()
