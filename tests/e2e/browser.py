"""Headless Chromium, driven through its DevTools pipe. It can reach nothing but 127.0.0.1.

with Browser() as page:
    page.open(url)
    page.wait_for("document.querySelector('table')")
"""

import base64
import contextlib
import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which root and containers need; it opens only our own page
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
]
PATIENCE_S = 60


class Browser:
    """One page.

    problems   its uncaught exceptions, dialogs, and breaches of its security policy
    requests   the addresses that it has asked for
    """

    def __init__(self):
        self.home = tempfile.mkdtemp(prefix="sluice-browser.")
        self.process = subprocess.Popen(
            # It reads descriptor 3 and writes 4.
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *FLAGS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ["PATH"], "HOME": self.home, "TMPDIR": self.home, "TZ": "UTC"},
            bufsize=0,
            start_new_session=True,
        )
        self.ids, self.unread, self.session = itertools.count(1), b"", {}
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.look()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        shutil.rmtree(self.home, ignore_errors=True)

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def _note(self, event, about):
        if event == "Network.requestWillBeSent":
            self.requests.append(about["request"]["url"])
        elif event in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening") or (
            event == "Log.entryAdded" and about["entry"]["source"] == "security"
        ):
            self.problems.append(about)

    def call(self, method, **parameters):
        request = {"id": next(self.ids), "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            self._note(message.get("method"), message.get("params"))
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def look(self, width=1280, height=800, scheme="light", scale=1):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=scale,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def open(self, url):
        """Afresh, even if only the part after # is new."""
        for address in ("about:blank", url):
            self.call("Page.navigate", url=address)
            self.wait_for(f"location.protocol == {json.dumps(address.partition(':')[0] + ':')}")

    def value(self, expression):
        done = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in done, done["exceptionDetails"]
        return done["result"].get("value")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not self.value(f"Boolean({condition})"):
            assert not self.problems, self.problems
            assert time.monotonic() < deadline, f"never true: {condition}\n{self.text('body')}"
            time.sleep(0.03)

    def text(self, selector):
        return self.value(f"document.querySelector({json.dumps(selector)})?.innerText")

    def texts(self, selector):
        return self.value(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def wait_text(self, selector, text):
        self.wait_for(
            f"document.querySelector({json.dumps(selector)})?.textContent.includes({json.dumps(text)})"
        )

    def point_at(self, selector, offset=6):
        """Moves the mouse to just inside an element's corner, and returns the place."""
        element = f"document.querySelector({json.dumps(selector)})"
        self.wait_for(element)
        box = self.value(
            f"{element}.scrollIntoView({{block: 'nearest'}}), {element}.getBoundingClientRect().toJSON()"
        )
        place = {"x": box["x"] + offset, "y": box["y"] + offset}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector):
        place = self.point_at(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def type(self, text):
        for character in text:
            self.call("Input.dispatchKeyEvent", type="char", text=character)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
