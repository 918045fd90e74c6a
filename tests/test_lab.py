"""JupyterLab, started by run.py and driven in a browser."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import nbformat
import pytest
from playwright.sync_api import expect

from choicebook.publish.chapters import CHECKOUT

pytestmark = pytest.mark.slow
SOURCE = """\
import sys, time
from choicebook.validation.tasks import run_tasks
print("prefix", sys.prefix)
print("sum", sum(run_tasks([lambda i=i: time.sleep(1.5) or i for i in range(6)])))"""


@pytest.fixture
def lab_url(tmp_path):
    """A server for `tmp_path`, whose user has another kernelspec named python3."""
    if Path(sys.prefix) != CHECKOUT / ".venv":
        pytest.skip("these tests do not run in the .venv of run.py")
    (kernel := tmp_path / "jupyter" / "kernels" / "python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Another", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec))
    names = ("JUPYTER_PATH", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += ["--IdentityProvider.token=test"]
    options += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    server = subprocess.Popen(
        [sys.executable, CHECKOUT / "run.py", "lab", tmp_path, *options],
        env=os.environ | dict.fromkeys(names, str(tmp_path / "jupyter")),
    )
    try:
        for _ in range(300):
            assert server.poll() is None
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/api"):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree"
    finally:
        server.terminate()
        server.wait()


def test_a_cell_shows_the_time_left_and_saves_none_of_it(tmp_path, lab_url, browser):
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(SOURCE)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, path := tmp_path / "long.ipynb")
    page = browser.new_page()
    page.goto(f"{lab_url}/long.ipynb?token=test")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle", timeout=60_000)
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("ControlOrMeta+Enter")
    output = page.locator(".jp-Cell-outputArea")
    expect(output).to_contain_text(re.compile(r"Tasks [1-5]/6 .* 00:\d\d left"), timeout=60_000)
    expect(output).to_contain_text("sum 15", timeout=60_000)
    expect(output).not_to_contain_text("Tasks")
    with page.expect_response(lambda r: r.request.method == "PUT" and "contents/long" in r.url):
        page.keyboard.press("ControlOrMeta+s")
    page.close()
    outputs = nbformat.read(path, as_version=4).cells[0].outputs
    assert "".join(o.get("text", "") for o in outputs) == f"prefix {sys.prefix}\nsum 15\n"
    assert not any(o.get("data") for o in outputs)
