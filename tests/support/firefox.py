# SPDX-License-Identifier: GPL-2.0-or-later
"""Headless Firefox for Selenium. Debian has no geckodriver, so this speaks Marionette to Firefox itself."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.remote.command import Command
from selenium.webdriver.support.wait import WebDriverWait

from support.paths import find_program

_PREFERENCES = {
    "marionette.port": 0,  # any free one
    "general.smoothScroll": False,
    # One process for all pages, as starting one takes longer than a test.
    "fission.autostart": False,
    "dom.ipc.keepProcessesAlive.file": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    # No network, updates or telemetry.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}
_COMMANDS = {
    Command.NEW_SESSION: "WebDriver:NewSession",
    Command.SET_TIMEOUTS: "WebDriver:SetTimeouts",
    Command.GET: "WebDriver:Navigate",
    Command.GO_BACK: "WebDriver:Back",
    Command.GO_FORWARD: "WebDriver:Forward",
    Command.REFRESH: "WebDriver:Refresh",
    Command.W3C_EXECUTE_SCRIPT: "WebDriver:ExecuteScript",
    Command.W3C_EXECUTE_SCRIPT_ASYNC: "WebDriver:ExecuteAsyncScript",
    Command.W3C_ACTIONS: "WebDriver:PerformActions",
    Command.W3C_GET_ACTIVE_ELEMENT: "WebDriver:GetActiveElement",
    Command.CLICK_ELEMENT: "WebDriver:ElementClick",
    Command.SEND_KEYS_TO_ELEMENT: "WebDriver:ElementSendKeys",
    Command.GET_ELEMENT_RECT: "WebDriver:GetElementRect",
    Command.GET_ELEMENT_VALUE_OF_CSS_PROPERTY: "WebDriver:GetElementCSSValue",
    Command.SCREENSHOT: "WebDriver:TakeScreenshot",
}
# Firefox's window is never narrower than 450 pixels, so the page's area within it gets the size.
_SET_SCREEN = """
const [width, height, dark] = arguments;
const size = (name, pixels) => `min-${name}:${pixels}px;max-${name}:${pixels}px;`;
gBrowser.selectedBrowser.style.cssText = size("width", width) + size("height", height);
Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", dark ? 0 : 1);
"""
_TAKE_COMPLAINTS = """
const messages = Services.console.getMessageArray();
Services.console.reset();
const isOfPage = (each) => each instanceof Ci.nsIScriptError && each.sourceName.startsWith("file:");
return messages.filter(isOfPage).map(String);
"""


class _Marionette:
    """A message is its length, a colon and a JSON list."""

    def __init__(self, port):
        with socket.create_connection(("127.0.0.1", port), timeout=300) as connection:
            self.stream = connection.makefile("rwb")
        self._receive()  # the greeting

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, name, parameters):
        message = json.dumps([0, 1, name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise WebDriverException(f"{error['error']}: {error['message']}")
        return result

    def execute(self, command, parameters):
        """What Selenium calls."""
        parameters.pop("sessionId", None)
        result = self.call(_COMMANDS[command], {} if command == Command.NEW_SESSION else parameters)
        return result if "value" in result else {"value": result}


class Firefox:
    def __init__(self):
        self._profile = tempfile.TemporaryDirectory(prefix="firefox-", ignore_cleanup_errors=True)
        folder = Path(self._profile.name)
        lines = [
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items()
        ]
        (folder / "user.js").write_text("".join(lines))
        flags = ["--headless", "--no-remote", "--marionette", "--remote-allow-system-access"]
        self._process = subprocess.Popen(
            [find_program("firefox-esr"), *flags, "--profile", folder],
            env=os.environ
            | {"HOME": str(folder), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
            | {"MOZ_HEADLESS_WIDTH": "1600", "MOZ_HEADLESS_HEIGHT": "1400"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            waiting = WebDriverWait(folder / "MarionetteActivePort", 120, 0.05, [FileNotFoundError])
            self._marionette = _Marionette(int(waiting.until(Path.read_text, "Firefox did not start")))
            self.driver = webdriver.Remote(self._marionette, options=webdriver.FirefoxOptions())
            self.driver.set_script_timeout(300)
            self.driver.file_detector = webdriver.remote.file_detector.UselessFileDetector()
            self._marionette.call("WebDriver:SetWindowRect", {"width": 1600, "height": 1400})
        except BaseException:
            self.close()
            raise

    def set_screen(self, width, height, dark):
        self._marionette.call("Marionette:SetContext", {"value": "chrome"})
        self.driver.execute_script(_SET_SCREEN, width, height, dark)
        self._marionette.call("Marionette:SetContext", {"value": "content"})

    def complaints(self):
        call = {"script": _TAKE_COMPLAINTS, "args": [], "sandbox": "system"}
        return self._marionette.call("WebDriver:ExecuteScript", call)["value"]

    def close(self):
        self._process.terminate()
        self._process.wait()
        self._profile.cleanup()
