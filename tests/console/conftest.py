import contextlib
import os
import re
import shutil
import threading

import dagster as dg
import psutil
import pytest
import requests

from mspp_dagster.storage.repository import postgres_url
from mspp_dagster.templates.demo import build_demo, create_demo
from tests.console.clients import running_console
from tests.servers import require
from tests.site import Site, wait_until


class Server:
    """A real `mspp serve`, with its daemon."""

    def __init__(self, site):
        self.site = site
        self.output = ""
        self.process = site.spawn("serve", "--port", "0")
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.output += line

    def wait_until_ready(self):
        wait_until(lambda: self.links() or self.process.poll() is not None, 120)
        assert self.links(), self.process.stderr.read()
        self.url = self.links()[0].partition("/login")[0]
        return self

    def links(self):
        return re.findall(r"http://\S+/login\S+", self.output)

    def log_in(self, session):
        known = len(self.links())
        session.get(self.links()[-1], allow_redirects=False)
        wait_until(lambda: len(self.links()) > known)

    def stop(self):
        """Returns the processes that it left behind."""
        children = (
            psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        )
        self.process.terminate()
        self.process.wait(90)
        self._reader.join()
        self.process.stdout.close()
        if not self.process.stderr.closed:
            with self.process.stderr as errors:
                self.output += errors.read()
        psutil.wait_procs(children, timeout=2)  # Python's resource tracker ends just after its parent.
        return [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture
def serve(monkeypatch):
    with contextlib.ExitStack() as running:

        def start(site):
            server = Server(site)
            running.callback(server.stop)
            server.wait_until_ready()
            if site.database:
                monkeypatch.setenv(
                    "MSPP_DAGSTER_STORAGE", postgres_url(site.database).render_as_string(False)
                )
            server.instance = running.enter_context(
                dg.DagsterInstance.from_config(str(site.root / ".mspp/dagster"))
            )
            return server

        yield start


@pytest.fixture
def console():
    """Starts the console of a site, without Dagster."""
    with contextlib.ExitStack() as running:
        yield lambda site: running.enter_context(running_console(site))


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("built") / "demo")
    create_demo(site.root)
    build_demo(site.project)
    site.close()
    return site.root


@pytest.fixture
def demo(demo_folder, tmp_path):
    """The built demo as a site of the test's own."""
    site = Site(shutil.copytree(demo_folder, tmp_path / "demo"))
    yield site
    site.close()


@pytest.fixture
def session():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = require(shutil.which(os.environ.get("CHROMIUM", "chromium")), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.set_default_timeout(60_000)
        yield page
        browser.close()
