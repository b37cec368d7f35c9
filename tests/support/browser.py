"""A real Chromium, driven over its DevTools pipe. It opens no port, and can look up no host."""

import base64
import json
import os
import select
import signal
import subprocess

from support.engines import program

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    "--hide-scrollbars",
]
PATIENCE = 120


class Browser:
    def __init__(self, folder):
        flags = [*FLAGS, f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium reads descriptor 3 and writes 4.
        argv = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program("chromium", "chromium"), *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        self._process = subprocess.Popen(argv, env=env, start_new_session=True, bufsize=0, **pipes)
        self._unread = b""
        self._calls = 0
        self._session = {}
        self._events = []
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self._call(f"{domain}.enable")

    def open(self, path, scheme="light", width=1200, height=900):
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self._load("Page.navigate", url=path.absolute().as_uri())

    def evaluate(self, expression):
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def place_of(self, selector, share=None):
        """Scrolls to the element. Its middle, or the point at that share of a path's length."""
        return self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)}), share = {json.dumps(share)};
            element.scrollIntoView({{block: "center", inline: "center"}});
            const box = element.getBoundingClientRect();
            const {{x, y}} = share === null ? {{x: box.x + box.width / 2, y: box.y + box.height / 2}}
                : DOMPoint.fromPoint(element.getPointAtLength(share * element.getTotalLength()))
                    .matrixTransform(element.getScreenCTM());
            ({{x, y}});
        }}""")

    def point_at(self, selector, share=None):
        place = self.place_of(selector, share)
        self._call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, share=None):
        place = self.point_at(selector, share)
        for step in ("mousePressed", "mouseReleased"):
            self._call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **place)

    def touch(self, selector, share=None):
        self._call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[self.place_of(selector, share)])
        self._call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys):
        for key in keys:
            self._call("Input.dispatchKeyEvent", type="keyDown", key=key, text="\r" if key == "Enter" else "")
            self._call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def reload(self):
        self._load("Page.reload")

    def screenshot(self):
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])

    @property
    def requests(self):
        return [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]

    @property
    def complaints(self):
        """Exceptions, and what the browser refused to load or run."""
        return self._seen("Runtime.exceptionThrown") + self._seen("Log.entryAdded")

    def close(self):
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)

    def _load(self, method, **params):
        self._events.clear()
        self._call(method, **params)
        while not self._seen("Page.loadEventFired"):
            self._receive()

    def _seen(self, method):
        return [event["params"] for event in self._events if event.get("method") == method]

    def _call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(message))
        return self._events[-1]
