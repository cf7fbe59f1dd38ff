"""A real JupyterLab, and Chromium to drive it. The tests and the browser benchmark share this."""

import itertools
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import nbformat
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
TIMEOUT_MS = 60_000  # only a failure waits this long

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
    "notebook-extension/tracker": {"kernelShutdown": False},
}
_PANEL = "jupyterapp.shell.currentWidget"

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """A browser page that notes console errors, and refuses requests to anywhere but `home`.

    Errors that contain one of the `expected` texts are not noted.
    """

    def __init__(self, browser, home, *, width=1060, height=1100, expected=(), **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        self.errors, self.foreign_requests = [], []
        # anywidget logs this on a busy machine, and loader.js recovers from it.
        self._expected = ["[anywidget] Failed to initialize model", *expected]
        self.page.on("pageerror", lambda error: self._note(error.stack or str(error)))
        self.page.on("console", lambda m: m.type == "error" and self._note(m.text))
        self.page.route(lambda url: not url.startswith((home, "blob:", "data:")), self._refuse)

    def _note(self, error):
        if not any(text in error for text in self._expected):
            self.errors.append(error)

    def _refuse(self, route):
        self.foreign_requests.append(route.request.url)
        route.abort()

    def close(self):
        self.context.close()


class File(Tab):
    """An HTML file, opened from disk."""

    def __init__(self, browser, path, **options):
        super().__init__(browser, path.as_uri(), **options)
        self.page.goto(path.as_uri())

    def view(self):
        return painted(self.page.locator(".onb-host"))


class Lab:
    """A server on this machine, with its settings and notebooks in `folder`."""

    def __init__(self, folder, app="jupyterlab"):
        self.notebooks = folder / "notebooks"
        self.notebooks.mkdir()
        self.token = secrets.token_hex(16)
        self._numbers = itertools.count()
        for name, values in _SETTINGS.items():
            path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/"
        self.environment = _environment(folder)
        options = {
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": port,
            "ServerApp.port_retries": 0,
            "ServerApp.allow_root": True,
            "ServerApp.root_dir": self.notebooks,
            "IdentityProvider.token": self.token,
            "LabApp.expose_app_in_browser": True,
            "LabApp.extension_manager": "readonly",
        }
        command = [
            sys.executable,
            "-m",
            app,
            "--no-browser",
            *(f"--{k}={v}" for k, v in options.items()),
        ]
        self._log = folder / "server.log"
        with self._log.open("w") as log:
            self._server = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def __enter__(self):
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while self._server.poll() is None and time.monotonic() < deadline:
            try:
                self.api("status")
            except OSError:
                time.sleep(0.1)
            else:
                return self
        self.__exit__()
        raise RuntimeError(f"Jupyter did not start:\n{self._log.read_text()}")

    def __exit__(self, *exception):
        self._server.terminate()
        try:
            self._server.wait(20)
        except subprocess.TimeoutExpired:
            self._server.kill()

    def api(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = Request(f"{self.url}api/{path}", headers=headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            return json.loads(response.read() or "null")

    def write(self, content):
        """Store a notebook, or one made of these cell sources, and return its name."""
        if isinstance(content, list):
            cells = [nbformat.v4.new_code_cell(source) for source in content]
            kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
            content = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        name = f"notebook{next(self._numbers)}.ipynb"
        nbformat.write(content, self.notebooks / name)
        return name


def _environment(folder):
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    return {
        **os.environ,
        **{name: str(folder / path) for name, path in folders.items()},
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT),  # cells may import the tests' hand-made traces
    }


class KernelTab(Tab):
    """A page with a kernel. A subclass has `execute`, which returns the kernel's reply."""

    def python(self, expression, *, first=""):
        """Run the statements `first` in the kernel, and return the value of a JSON expression."""
        value = f"__import__('json').dumps({expression}).encode().hex()"
        reply = self.execute(first, {"value": value})
        result = reply.get("user_expressions", {}).get("value", reply)
        assert result["status"] == "ok", f"{result.get('ename')}: {result.get('evalue')}"
        return json.loads(bytes.fromhex(result["data"]["text/plain"].strip("'")))

    def wait_for_python(self, condition):
        """The browser's changes reach the kernel a moment after the page shows them."""
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not self.python(f"bool({condition})"):
            assert time.monotonic() < deadline, f"never true: {condition}"
            self.page.wait_for_timeout(50)


class Notebook(KernelTab):
    """A notebook open in JupyterLab. `without` names an extension that the page lacks."""

    def __init__(self, browser, lab, content, *, kernel=True, without=None, **options):
        super().__init__(browser, lab.url, **options)
        self.lab, self.name, self._kernel = lab, lab.write(content), kernel
        self.path = lab.notebooks / self.name
        self.page.add_init_script(f"({_CONFIGURE})(...{json.dumps([kernel, without])})")
        workspace = self.path.stem
        self.page.goto(f"{lab.url}lab/workspaces/{workspace}/tree/{self.name}?token={lab.token}")
        self._wait_until_ready()
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def _wait_until_ready(self, idle=True):
        self.page.wait_for_function(
            f"window.jupyterapp && {_PANEL}?.context?.isReady"
            " && !document.querySelector('#jupyterlab-splash')"
        )
        if self._kernel and idle:
            self.page.wait_for_function(
                f"(k => k?.connectionStatus === 'connected' && k.status === 'idle')"
                f"({_PANEL}.sessionContext.session?.kernel)"
            )

    def command(self, name, arguments=None):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments or {}])

    def run_all(self):
        self.command("notebook:run-all-cells")
        return self

    def _activate(self, index, source):
        self.page.evaluate(
            f"""([index, source]) => {{
                const notebook = {_PANEL}.content;
                notebook.deselectAll();
                notebook.activeCellIndex = index;
                if (source !== null) notebook.activeCell.model.sharedModel.setSource(source);
            }}""",
            [index, source],
        )

    def run(self, index, source=None):
        """Run a cell, first replacing its text if `source` is given."""
        self._activate(index, source)
        self.command("notebook:run-cell")

    def queue(self, index, source=None):
        self._activate(index, source)
        self.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")

    def start(self, index, source=None):
        """Run a cell, without waiting for its end."""
        self.queue(index, source)
        self.page.wait_for_function(f"{_PANEL}.sessionContext.session.kernel.status === 'busy'")

    def execute(self, code, expressions):
        return self.page.evaluate(
            f"""async ([code, user_expressions]) => {{
                const request = {{code, user_expressions, store_history: false}};
                const kernel = {_PANEL}.sessionContext.session.kernel;
                return (await kernel.requestExecute(request).done).content;
            }}""",
            [code, expressions],
        )

    def cell(self, index):
        """The cell, scrolled into view."""
        self.page.evaluate(f"index => {_PANEL}.content.scrollToItem(index, 'start')", index)
        return self.page.locator(f".jp-Cell[data-windowed-list-index='{index}']")

    def view(self, index):
        """The first view of a cell, once it has painted."""
        return painted(self.cell(index).locator(".onb-host").first)

    def save(self):
        self.command("docmanager:save")
        return nbformat.read(self.path, as_version=4)

    def reload(self, *, idle=True):
        self.save()
        self.page.reload()
        self._wait_until_ready(idle)

    def restart(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.restartKernel()")

    def theme(self, name):
        self.command("apputils:change-theme", {"theme": f"JupyterLab {name}"})
        self.page.wait_for_function(f"document.body.dataset.jpThemeName === 'JupyterLab {name}'")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def close(self):
        super().close()
        for session in self.lab.api("sessions"):
            if session["path"] == self.name:
                self.lab.api(f"sessions/{session['id']}", "DELETE")


# JupyterLab reads its configuration from a script element, whose text this patches as it is read.
_CONFIGURE = """(notebookStartsKernel, without) => {
    const parse = JSON.parse;
    JSON.parse = (...args) => {
        const config = parse(...args);
        if (!Array.isArray(config?.federated_extensions)) return config;
        const federated_extensions = config.federated_extensions.filter((e) => e.name !== without);
        return {...config, notebookStartsKernel, federated_extensions};
    };
}"""


def painted(view):
    expect(
        view.and_(view.page.locator("[data-painted]")).or_(view.get_by_role("alert"))
    ).to_be_attached()
    assert view.get_by_role("alert").all_inner_texts() == []
    return view
