"""The heap map's page, in headless Chromium."""

import os
import shutil

import pytest

from conftest import SMALL, Run, do_without, once

pytestmark = once

SOURCE_COLOUR, PIN_COLOUR = "232,89,12", "230,0,126"
COUNT_COLOURS = """
    const canvas = document.getElementById("map"), counts = {};
    const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Map();
    for (const pixel of new Uint32Array(image.data.buffer))
        pixels.set(pixel, (pixels.get(pixel) ?? 0) + 1);
    for (const [pixel, count] of pixels)
        counts[[pixel & 255, pixel >> 8 & 255, pixel >> 16 & 255]] = count;
    return counts;
"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, run, address=""):
        self.browser.get(run.path("--heap-map").as_uri() + address)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def choose(self, menu, option):
        self[menu].find_element("xpath", f"option[normalize-space()='{option}']").click()

    def figure(self, label):
        cell = self.browser.find_element("xpath", f"//td[normalize-space()='{label}']/../td[2]")
        return int(cell.text.split()[0].replace(",", ""))

    def colours(self):
        return self.browser.execute_script(COUNT_COLOURS)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    try:
        from selenium import webdriver
    except ImportError:
        driver = None
    if not chromium or not driver:
        do_without("the heap map's tests need chromium, chromium-driver and python3-selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless window-size=1280,900 no-first-run disable-gpu disable-dev-shm-usage"
    flags += " disable-quic disable-background-networking disable-component-update disable-sync"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(driver)
    with webdriver.Chrome(service=service, options=options) as browser:
        yield browser


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.fixture(scope="module")
def fragmented(tmp_path_factory):
    command = f"fragment {SMALL} --plan immix --heap 2x --gc-threads 1 --set census=objects"
    return Run(tmp_path_factory.mktemp("fragmented"), command)


def test_the_slider_shows_each_collection_as_its_record_has_it(page, fragmented):
    from selenium.webdriver import Keys

    page.open(fragmented)
    page.choose("colour", "state")
    assert {record["defragmented"] for record in fragmented.records} == {False, True}
    for record, frame in zip(fragmented.records, fragmented.map["frames"], strict=True):
        immix = record["spaces"][0]["immix"]
        caption = f"Collection {record['epoch']}: {record['type']}, {record['cause']}"
        assert page["caption"].text.startswith(caption)
        assert frame["live_bytes"] == sum(space["kept_bytes"] for space in record["spaces"])
        assert page.figure("recyclable") == immix["recyclable_blocks"]
        assert page.figure("evacuation source") == (immix["source_count"] or 0)
        assert (SOURCE_COLOUR in page.colours()) == bool(immix["source_count"])
        page["slider"].send_keys(Keys.ARROW_RIGHT)


def test_the_controls(page, fragmented):
    from selenium.webdriver import ActionChains

    page.open(fragmented, "#2")
    assert page["caption"].text.startswith("Collection 2:")
    page["next-defrag"].click()
    epoch = next(each["epoch"] for each in fragmented.records[2:] if each["defragmented"])
    assert page["caption"].text.startswith(f"Collection {epoch}: defragmenting")

    pictures = []
    for colour in ("space", "state", "occupancy"):
        page.choose("colour", colour)
        assert page.colours() not in pictures
        pictures.append(page.colours())

    size = page["map"].size
    corner = (4 - size["width"] // 2, 4 - size["height"] // 2)
    ActionChains(page.browser).move_to_element_with_offset(page["map"], *corner).perform()
    assert page["block"].text.startswith("0: ")


def test_pins_are_marked(page, tmp_path):
    for share in (0, 0.05):
        command = f"synthetic {SMALL} --plan immix --heap 1M --param pinned={share}"
        page.open(Run(tmp_path / str(share), command))
        assert (page.figure("pinned") > 0) == (PIN_COLOUR in page.colours()) == bool(share)


def test_a_run_without_a_collection_says_so(page, tmp_path):
    page.open(Run(tmp_path, f"gcbench {SMALL} --plan nogc"))
    assert "no collection" in page["caption"].text


def test_a_gibibyte_fits_the_window_and_scrolls_through_its_lines(page, tmp_path):
    command = "synthetic --plan immix --heap 1G --param live=200M --param volume=1G"
    command += " --param mean-size=1K --param survival=0.3 --param density=0 --param mutation=0"
    run = Run(tmp_path, command, files=["--heap-map"])
    blocks = run.map["frames"][0]["block_count"]
    assert blocks * run.map["block_bytes"] > 0.95 * 2**30
    assert len(run.map["frames"]) == run.stats["collections"]

    page.open(run)
    scroller = page["scroller"]
    assert scroller.get_property("scrollHeight") == scroller.get_property("clientHeight")
    assert page.figure("immix") > 0.9 * blocks

    page.choose("zoom", "lines, larger")
    at_top = page.colours()
    page.browser.execute_async_script(
        "const [scroller, done] = arguments;"
        "scroller.addEventListener('scroll', () => done());"
        "scroller.scrollTop = scroller.scrollHeight * 0.9;",
        scroller,
    )
    assert page["map"].size["height"] <= scroller.size["height"]
    assert len(page.colours()) > 4
    assert page.colours() != at_top
