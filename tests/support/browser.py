# SPDX-License-Identifier: GPL-2.0-or-later
"""Headless Chromium or Firefox with no network, and the steps that a reader takes on a memlab page."""

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

from support.paths import find_program

_FLAGS = (
    "--headless=new",
    "--no-sandbox",  # the sandbox refuses to run as root, as CI does
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--disable-smooth-scrolling",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
# The narrow screen of a test that asks for one.
SCREENS = {"chromium": {"width": 400, "dark": False}, "firefox": {"width": 400, "dark": True}}
in_both_browsers = pytest.mark.parametrize("engine", SCREENS)
_AFTER_DRAWING = (
    "requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(arguments[0])))"
)


class Chromium:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = find_program("chromium")
        for flag in _FLAGS:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(find_program("chromedriver")), options=options)
        self.driver.set_script_timeout(300)

    def set_screen(self, width, height, dark):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def close(self):
        self.driver.quit()


class Browser:
    def __init__(self, engine=Chromium):
        self.engine = engine()
        self.driver = self.engine.driver

    def close(self):
        self.engine.close()

    def open(self, path, fragment="", width=1300, dark=False, height=1200):
        assert self.complaints() == []  # Firefox forgets those of a page that it leaves
        self.engine.set_screen(width, height, dark)
        self.driver.get("about:blank")
        self.driver.get(f"{path.as_uri()}#{fragment}")
        return self._when_ready()

    def reload(self):
        address = self.address
        assert self.complaints() == []
        self.driver.refresh()
        self._when_ready()
        assert self.run("return location.hash.slice(1)") == address

    def back(self):
        self._follow("history.back()")

    def forward(self):
        self._follow("history.forward()")

    def _follow(self, step):
        self.driver.execute_async_script(f"addEventListener('hashchange', () => arguments[0]()); {step}")
        self.settle()

    @property
    def address(self):
        """What follows the "#". The page writes quick changes there within 100 ms."""
        return self.driver.execute_async_script("setTimeout(() => arguments[0](location.hash.slice(1)), 110)")

    def _when_ready(self):
        state = "return document.body.dataset.state"
        WebDriverWait(self.driver, 300, 0.01).until(lambda _: self.run(state) != "loading")
        assert self.run(state) == "ready", self.complaints()
        self.settle()
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        self.driver.execute_async_script(_AFTER_DRAWING)

    def complaints(self):
        """Script errors, refused requests and anything else in the console since the last call."""
        return self.engine.complaints()

    def all(self, selector):
        """The elements that are on show."""
        script = "return [...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"
        return self.run(script, selector)

    def texts(self, selector):
        texts = self.run("return arguments[0].map((e) => e.innerText ?? e.textContent)", self.all(selector))
        return [" ".join(text.split()) for text in texts]

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def find(self, selector, starting=""):
        """The first element on show whose text starts so."""
        texts = self.texts(selector)
        found = [
            each for each, text in zip(self.all(selector), texts, strict=True) if text.startswith(starting)
        ]
        assert found, f"no {selector} starts with {starting!r}: {texts}"
        return found[0]

    def click(self, selector, starting=""):
        self.find(selector, starting).click()
        self.settle()

    def click_at(self, x, y):
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y)).click()
        actions.perform()
        self.settle()

    def choose(self, option):
        """From the page's menu."""
        (found,) = self.run(
            "return [...document.querySelectorAll('option')].filter((e) => e.text == arguments[0])", option
        )
        found.click()
        self.settle()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()
        self.settle()

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    @property
    def focused(self):
        return self.driver.switch_to.active_element

    def rows(self):
        cells = "return arguments[0].map((row) => [...row.cells].map((cell) => cell.innerText.trim()))"
        return self.run(cells, self.all("tbody tr"))

    def flame(self):
        """(depth, name, share of the width in percent) for each box."""
        script = """return [...arguments[0].children].map((box) => [
            Math.round(box.offsetTop / 21), box.firstChild?.textContent,
            Math.round(100 * (box.offsetWidth + 1) / arguments[0].clientWidth)])"""
        return [tuple(box) for box in self.run(script, self.find(".flame"))]
