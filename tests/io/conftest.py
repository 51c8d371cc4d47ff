import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def write_input(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_file


@pytest.fixture
def data_directory():
    directory = Path(__file__).resolve().parents[3] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("../shared/data is missing")
    return directory


@pytest.fixture
def run_python():
    """Run a script in a new interpreter whose locale encoding is ASCII."""

    def run_script(script, *arguments, **options):
        environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run([sys.executable, "-c", script, *arguments], env=environment, timeout=60, **options)

    return run_script


@pytest.fixture
def pipe():
    """The path of the read end, and the unbuffered write end."""
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb"), os.fdopen(write_descriptor, "wb", buffering=0) as writer:
        yield f"/dev/fd/{read_descriptor}", writer
