"""Drives headless Firefox through Marionette, its built-in remote control.

Playwright needs a patched Firefox, so it cannot drive Debian's. A Marionette message is a JSON
list after its length and a colon.
"""

import contextlib
import json
import os
import socket
import subprocess
import time

from tests.support.tools import need

_PATIENCE = 90
# Port 0 picks a free port. The others keep the browser off the network.
_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
}
ENTER = "\ue007"


def _wait(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value", result) if isinstance(result, dict) else result

    def _find(self, selector):
        [reference] = self.call("FindElement", using="css selector", value=selector).values()
        return reference

    def type(self, selector, text):
        self.call("ElementClear", id=self._find(selector))
        self.call("ElementSendKeys", id=self._find(selector), text=text)

    def shows(self, selector, text):
        """Wait until an element holds some text, and say whether it came to."""
        return _wait(lambda: text in self.call("GetElementText", id=self._find(selector)))


@contextlib.contextmanager
def firefox(profile):
    program = need("firefox-esr", "firefox")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    announced = profile / "MarionetteActivePort"
    with subprocess.Popen(
        [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "HOME": str(profile)},
    ) as browser:
        try:
            port = _wait(lambda: announced.exists() and announced.read_text())
            assert port, "Firefox did not start"
            with socket.create_connection(("127.0.0.1", int(port)), _PATIENCE) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            browser.terminate()
