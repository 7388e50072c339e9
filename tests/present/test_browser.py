"""The report in headless Chromium, driven over a pipe with the DevTools protocol."""

import base64
import json
import os
import shutil
import subprocess

import pytest

import varshare as vs
from tests.present.kinds import NAMES, hostile_table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    CHROMIUM is None or os.name != "posix", reason="needs chromium on PATH, on Linux or macOS"
)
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
]
PHONE, DESK, A4_PRINTED = 360, 1200, 672


class Tab:
    def __init__(self, process):
        self.process, self.events, self.sent, self.session = process, [], 0, {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.sent:
            self.events.append(reply)
        return reply["result"]

    def receive(self):
        message = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "Chromium has stopped"
            message += byte
        return json.loads(message)

    def open(self, page, width, media="screen"):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width == PHONE}
        self.send("Emulation.setDeviceMetricsOverride", **metrics)
        self.send("Emulation.setEmulatedMedia", media=media)
        self.events.clear()
        self.send("Page.navigate", url=page.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self.receive())

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def value(self, expression):
        return self.send("Runtime.evaluate", expression=expression)["result"]["value"]


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    flags = [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    if os.geteuid() == 0:  # Chromium will not start as root otherwise.
        flags.append("--no-sandbox")
    # Chromium listens on descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 <&- >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


@pytest.fixture(scope="module", params=["groups", "compare", "drivers"])
def page(request, tmp_path_factory):
    path, table = tmp_path_factory.mktemp("page") / "report.html", hostile_table()
    if request.param == "groups":
        vs.groups(table, NAMES.y, NAMES.group).report(path)
    elif request.param == "drivers":
        vs.drivers(table, NAMES.y, [NAMES.x, NAMES.z], by=NAMES.kind).report(path, title=NAMES.y)
    else:
        vs.compare(table, NAMES.y, NAMES.x, NAMES.z).report(path)
    return path


def test_report_loads_nothing_but_itself_and_logs_no_error(tab, page):
    tab.open(page, DESK)
    urls = [each["request"]["url"] for each in tab.seen("Network.requestWillBeSent")]
    assert [url for url in urls if not url.startswith("data:")] == [page.as_uri()]
    assert not tab.seen("Log.entryAdded")


def test_names_stay_text_in_the_page(tab, page):
    tab.open(page, DESK)
    assert NAMES.y in tab.value("document.querySelector('h1').textContent")
    assert tab.value("document.querySelectorAll('script, b, [onerror]').length") == 0


@pytest.mark.parametrize(
    ("width", "media"), [(PHONE, "screen"), (DESK, "screen"), (A4_PRINTED, "print")]
)
def test_report_fits_the_width_and_its_chart_stays_legible(tab, page, width, media):
    tab.open(page, width, media)
    assert tab.value("document.documentElement.scrollWidth") <= width
    image = "document.querySelector('img')"
    assert tab.value(f"{image}.naturalWidth > 0 && {image}.alt.length > 50")
    drawn_for = f"document.querySelector('{'source' if width == PHONE else 'img'}')"
    shrunk = tab.value(f"{image}.clientWidth / {drawn_for}.getAttribute('width')")
    assert shrunk > 0.7


def test_no_table_scrolls_sideways_on_a_phone(tab, page):
    tab.open(page, PHONE)
    tables = "[...document.querySelectorAll('.scroll')]"
    assert tab.value(f"Math.max(...{tables}.map(each => each.scrollWidth - each.clientWidth))") == 0


def test_report_prints_on_one_page_and_two_for_each_chart_at_most(tab, page):
    tab.open(page, DESK, "print")
    pdf = base64.b64decode(tab.send("Page.printToPDF")["data"])
    assert 1 <= pdf.count(b"/Type /Page\n") <= 1 + 2 * tab.value("document.images.length")
    assert b"/Subtype /Image" in pdf
