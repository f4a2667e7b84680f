"""Reviews in a real browser, against the real command."""

import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest

import pu_svm

PATIENCE = 120  # seconds; only a fault uses them up

pytestmark = pytest.mark.slow


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("PU_SVM_NEEDS_BROWSER") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def driver(downloads):
    programs = shutil.which("chromium"), shutil.which("chromedriver")
    if not all(programs):
        skip_or_fail("needs chromium and chromedriver on the PATH")
    try:
        from selenium import webdriver
    except ImportError:
        skip_or_fail("needs selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    for flag in (
        "--headless=new",
        "--no-sandbox",  # which a container does not allow
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # Given the driver's path, selenium fetches nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


@pytest.fixture
def serve(path):
    """Starts the command, and gives its process and the address that it printed."""
    with ExitStack() as stack:

        def serve(*flags, file=path):
            words = ["review", "serve", file, "--no-browser", "--reviewer", "first", *flags]
            process = subprocess.Popen(
                [sys.executable, "-m", "pu_svm", *words],
                env=os.environ | {"PYTHONPATH": str(Path(pu_svm.__file__).parents[1])},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                # A background job ignores Ctrl-C, and so would its children.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            for line in process.stdout:
                if "http://" in line:
                    return process, line.strip()
            pytest.fail(process.stderr.read())

        yield serve


class Reviewer:
    """Works by keyboard alone."""

    def __init__(self, driver):
        self.driver = driver

    def text(self, selector):
        script = "const e = document.querySelector(arguments[0]); return e?.checkVisibility() ?"
        return self.driver.execute_script(f"{script} e.value || e.textContent : ''", selector)

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, PATIENCE, 0.05).until(lambda _: condition())

    def wait_for(self, selector, text=""):
        self.wait(lambda: (found := self.text(selector)) and text in found)

    def press(self, keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver, duration=0).send_keys(keys).perform()

    def follow(self, selector):
        self.wait_for(selector)
        self.driver.execute_script("document.querySelector(arguments[0]).focus()", selector)
        self.press("\n")

    @property
    def row(self):
        return self.text("#card .place bdi")

    def judge(self, key=None):
        """Gives the id of the row, once the page has moved on from it."""
        row = self.wait(lambda: self.row)
        self.press(key or ("y" if row.startswith("P") else "n"))
        self.wait(lambda: self.row != row)
        return row

    def judge_all(self):
        self.wait(lambda: self.row)
        while self.row:
            self.judge()

    def emulate(self, width, scheme):
        """Gives the page's colour, and whether it and its controls fit in the window."""
        size = {"width": width, "height": 640, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        return self.driver.execute_script(
            "return [getComputedStyle(document.body).backgroundColor,"
            " document.documentElement.scrollWidth <= innerWidth"
            " && document.getElementById('undo').getBoundingClientRect().bottom <= innerHeight]"
        )


def status_of(address):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).status
    except urllib.error.HTTPError as error:
        return error.code


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_a_whole_review(driver, serve, review, markup, downloads):
    def verdicts():
        return dict(review.search()[["id", "verdict"]].to_numpy())

    server, address = serve()
    port = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=[\w-]{32}", address)[1]
    assert status_of(address.partition("?")[0]) == 403
    driver.get(address)
    me = Reviewer(driver)

    # The row is laid out as text, in any window.
    me.wait_for("#card mark")
    assert markup in me.text("#card .passage")
    assert not driver.find_elements("css selector", "#card img, #card script")
    (dark, fits_narrow), (light, fits_wide) = me.emulate(340, "dark"), me.emulate(1200, "light")
    assert dark != light
    assert fits_narrow
    assert fits_wide

    # Letters in a note are no verdicts, and a reload keeps both the row and the note.
    first, second = me.judge("y"), me.row
    me.press("cany buzz?\n")
    driver.refresh()
    me.wait_for("#note", "any buzz?")
    assert me.judge("u") == second
    assert verdicts() == {first: "yes", second: "unsure"}
    me.judge("z")
    assert (me.row, me.text("#note"), verdicts()) == (second, "any buzz?", {first: "yes"})
    me.judge("u")
    me.wait_for("#n-read", "2")

    # A second tab on the same row loses nothing.
    one_tab, here = driver.current_window_handle, driver.current_url
    driver.switch_to.new_window()
    driver.get(here)
    twice = me.judge("n")
    driver.close()
    driver.switch_to.window(one_tab)
    assert me.judge("y") == twice
    me.wait_for("#remark", "replaces the no")
    assert driver.get_log("browser") == []

    # An audit, in the middle of which the server is killed.
    me.follow("#tab-audit")
    me.wait_for("table", "±")
    driver.find_element("name", "token").find_element("xpath", "..//*[@name='n']").send_keys("20\n")
    me.follow("button[value='20']")
    for _ in range(5):
        me.wait_for("#card .purpose", "audit")
        assert not me.text("#card mark")
        me.judge()
    server.kill()
    server.wait()
    kept = me.row
    me.press("y")
    me.wait_for("#failure", "Not saved")
    assert (me.row, len(verdicts())) == (kept, 8)

    server, new_address = serve("--port", port)
    me.press("y")
    me.wait_for("#failure", "new at each start")
    driver.get(new_address)
    assert me.wait(lambda: me.row) == kept
    me.judge_all()
    me.wait_for("#done", "The audit is done")
    me.wait_for("#count", "by the audit")

    # The rest is read, the unsure row is decided, and a conflict is settled.
    me.press("\n")
    me.judge_all()
    review.record(review.search(first).assign(verdict="no", verdict_reviewer="other"))
    me.follow("#tab-change")
    me.wait(lambda: driver.switch_to.active_element.get_attribute("type") == "search")
    me.press("any buzz\n")
    me.wait(lambda: len(driver.find_elements("css selector", ".found li")) == 1)
    me.follow(".found a")
    assert me.judge() == second
    me.wait_for(".found .badge", "yes")
    me.follow("#tab-settle")
    assert me.judge() == first
    me.wait_for("#stopping", "You can stop")
    assert verdicts() == {name: "yes" if name[0] == "P" else "no" for name in verdicts()}
    assert len(verdicts()) == 40

    me.follow("#tab-export")
    me.follow("#found-csv")
    found = downloads / "papers-found.csv"
    me.wait(found.exists)
    assert len(found.read_text().splitlines()) == 1 + 10
    me.follow("#report")
    me.wait_for("#methods", "10 were included")

    server.send_signal(signal.SIGINT)
    out, err = server.communicate(timeout=PATIENCE)
    assert (server.returncode, err) == (0, "")
    assert "Stopped" in out


def test_screening_references(driver, serve, references_file, downloads):
    driver.get(serve(file=references_file)[1])
    driver.get_log("browser")
    me, review = Reviewer(driver), pu_svm.Review.open(references_file, as_arrow=True)

    # An abstract comes in its sections, and its DOI opens elsewhere.
    me.wait_for("#card .heading", "BACKGROUND")
    link = driver.find_element("css selector", "#card .doi")
    assert link.get_attribute("href").startswith("https://doi.org/10.5555/")
    assert "noreferrer" in link.get_attribute("rel")

    # The settings give number keys to reasons, and replace the model's highlights.
    me.follow("#tab-settings")
    me.wait_for("#save-settings")
    driver.find_element("name", "criteria").send_keys("Bees <b>only</b>\nNo wasps")
    driver.find_element("name", "reasons").send_keys("Wrong species\nNot a trial")
    driver.find_element("name", "include_words").send_keys("count*")
    driver.find_element("name", "model_highlights").send_keys(" ")
    me.follow("#save-settings")
    me.wait_for("#card mark.include", "counted")
    assert me.text("#criteria") == "Bees <b>only</b>\nNo wasps"
    assert not me.text("#card mark:not([class])")
    assert me.emulate(340, "light")[1]
    me.press("c1 hive\n2")
    me.wait_for("#latest", "Saved no (Not a trial)")
    (saved,) = review.search().to_pylist()
    assert (saved["exclusion_reason"], saved["verdict_note"]) == ("Not a trial", "1 hive")

    # A row is searched for and judged, and the search is still there.
    me.follow("#tab-search")
    me.wait(lambda: driver.switch_to.active_element.get_attribute("type") == "search")
    doi = max(review.next(30)["doi"].to_pylist(), key=len)
    me.press(f"{doi}\n")
    me.wait(lambda: len(driver.find_elements("css selector", ".found li")) == 1)
    me.follow(".found a")
    me.wait_for("#card .doi", doi)
    me.press("y")
    me.wait_for("main", "No row matches")

    # A merge is undone, and made again by hand.
    me.follow("#tab-duplicates")
    (pair,) = review.duplicates().to_pylist()
    me.follow(".pair .split")
    me.wait_for("#changed", "apart")
    assert review.flow()["duplicates"] == 0
    me.follow("#by-hand summary")
    for name in ("file", "row", "duplicate_file", "duplicate_row"):
        driver.find_element("css selector", f"#by-hand [name={name}]").send_keys(str(pair[name]))
    me.press("\n")
    me.wait_for("#changed", "one")
    assert review.flow()["duplicates"] == 1

    me.follow("#tab-export")
    me.wait_for(".diagram svg", "Not a trial (n = 1)")
    assert driver.execute_script(
        "const right = (e) => e.getBoundingClientRect().right;"
        " const all = (name) => [...document.querySelectorAll(`.diagram ${name}`)];"
        " return Math.max(...all('text').map(right)) < Math.max(...all('[stroke]').map(right))"
    )
    me.follow("#flow")
    me.wait((downloads / "references-flow.svg").exists)
    assert driver.get_log("browser") == []
    review.close()


def test_a_second_screener_sees_their_own_progress_until_they_catch_up(
    driver, serve, review, answer
):
    answer(review.next(3), reviewer="other")
    driver.get(serve("--double-screen")[1])
    me = Reviewer(driver)
    me.wait_for("#own", "yet to read 3 rows")
    me.judge()
    me.wait_for("#own", "yet to read 2 rows")
    assert (me.text("#n-read"), me.text("#tab-second .badge"), me.text("#count")) == ("1", "2", "")
    me.judge()
    me.judge()
    me.wait_for("#stopping", "with no find")
    assert not me.text("#own")
