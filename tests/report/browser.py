"""Drives headless Chromium by its DevTools protocol, over pipes. The browser can reach no network."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 120
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # It refuses to start as root with one, and it opens only our own pages.
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--password-store=basic",
]
KEY_CODES = {"Enter": 13, "Escape": 27, "End": 35, "ArrowRight": 39, "ArrowDown": 40, "Tab": 9}


class Browser:
    def __init__(self) -> None:
        self.home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
        # It reads commands from descriptor 3, and answers on 4.
        redirected = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*redirected, str(PROGRAM), *FLAGS, f"--user-data-dir={self.home.name}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={"PATH": os.environ["PATH"], "HOME": self.home.name, **no_bus},
        )
        self.unread = b""
        self.last_id = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.ask("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.ask("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.ask(f"{domain}.enable")
        self.ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        self.process.communicate(timeout=PATIENCE)  # It quits when its pipe is closed.
        self.home.cleanup()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the browser does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "the browser has quit"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def ask(self, method: str, **params: object) -> Any:
        assert self.process.stdin
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def heard(self, method: str) -> list[Any]:
        """The parameters of each such event since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page: Path, fragment: str = "", size: tuple[int, int] = (1280, 800), theme: str = "light") -> None:
        width, height = size
        self.ask("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.ask("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        # A change of the fragment alone would not load the page again.
        for url in ("about:blank", page.resolve().as_uri() + fragment):
            self.events.clear()
            self.ask("Page.navigate", url=url)
            while not self.heard("Page.loadEventFired"):
                self.receive()
        self.settle()

    def evaluate(self, expression: str) -> Any:
        answer = self.ask("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, (expression, answer["result"].get("description"))
        return answer["result"].get("value")

    def settle(self) -> None:
        """Waits for the page to be drawn, after the events that are on their way."""
        self.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done))))")

    def each(self, selector: str, member: str = "textContent") -> list[Any]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.{member})"))

    def text(self, selector: str) -> str:
        """What a person can read in the one element that matches."""
        (text,) = self.each(selector, "innerText")
        return str(text)

    def click(self, selector: str) -> None:
        x, y = self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "nearest", inline: "nearest"}});
            const box = element.getClientRects()[0];
            [box.left + Math.min(box.width / 2, 40), box.top + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.ask("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.settle()

    def focus(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, *keys: str) -> None:
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            for kind in ("keyDown", "keyUp"):
                self.ask(
                    "Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=KEY_CODES.get(key, 0)
                )
            self.settle()

    def enter(self, selector: str, text: str) -> None:
        self.focus(selector)
        self.evaluate("document.activeElement.select()")
        self.ask("Input.insertText", text=text)
        self.press("Enter")

    def complaints(self) -> list[Any]:
        """The page's uncaught errors, and what its policy has refused."""
        errors = [event["entry"] for event in self.heard("Log.entryAdded") if event["entry"]["level"] == "error"]
        return errors + self.heard("Runtime.exceptionThrown")

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.ask("Page.captureScreenshot")["data"]))
