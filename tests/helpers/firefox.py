"""The system's Firefox, over WebDriver BiDi. Playwright drives only a build of its own."""

import contextlib
import json
import shutil
import subprocess

from websockets.sync.client import connect

from tests.helpers.feeds import free_port, wait_for_port
from tests.helpers.waiting import eventually

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@contextlib.contextmanager
def firefox(folder):
    """Yields its tab. It can look up no host, and keeps its profile and downloads in `folder`."""
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    port = free_port()
    command = [FIREFOX, "--headless", "--profile", folder, "--remote-debugging-port", str(port)]
    with subprocess.Popen(command) as process:
        try:
            wait_for_port(port, process)
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """Elements are named by CSS selectors, and waited for."""

    def __init__(self, socket):
        self._socket = socket
        self._id = None
        self.send("session.new", capabilities={})
        self._id = self.send("browsingContext.create", type="tab")["context"]
        self.send("browsingContext.setViewport", viewport={"width": 1366, "height": 650})

    def send(self, method, **parameters):
        if self._id:
            parameters["context"] = self._id
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        answer = json.loads(self._socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", url=url, wait="complete")

    def _evaluate(self, expression):
        target = {"context": self._id}
        answer = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return answer.get("result", {})

    def wait(self, selector, condition="e.checkVisibility()"):
        """Gives the first of them, `e`, for which the condition holds."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})].find((e) => {condition})"
        return {"sharedId": eventually(lambda: self._evaluate(found).get("sharedId"))}

    def wait_for_text(self, selector, text):
        return self.wait(
            selector, f"e.checkVisibility() && e.innerText.includes({json.dumps(text)})"
        )

    def click(self, selector, text="", x=0, y=0):
        """`x` and `y` are from its middle."""
        element = self.wait_for_text(selector, text)
        reveal = "(e) => e.scrollIntoView({block: 'nearest'})"
        self.send(
            "script.callFunction",
            functionDeclaration=reveal,
            arguments=[element],
            target={"context": self._id},
            awaitPromise=False,
        )
        origin = {"type": "element", "element": element}
        actions = [{"type": "pointerMove", "origin": origin, "x": x, "y": y}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.send(
            "input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}]
        )

    def enter(self, selector, text):
        self.click(selector)
        keys = f"{text}\ue007"  # the last is Enter
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send(
            "input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}]
        )

    def choose(self, selector, path):
        self.send("input.setFiles", element=self.wait(selector), files=[str(path)])
