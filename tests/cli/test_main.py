import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hf_robust_mt.cli.main import COMMAND_SUMMARIES, main

SCRIPT = """
import sys
from hf_robust_mt.cli.main import main
try:
    sys.exit(main(sys.argv[1:]))
finally:
    print(sorted({"torch", "transformers"} & sys.modules.keys()))
"""


@pytest.mark.parametrize(
    ("command_line", "expected_status", "expected_text"),
    [
        ("--help", 0, "usage: robust-mt"),
        *((f"{command} --help", 0, f"usage: robust-mt {command}") for command in COMMAND_SUMMARIES),
        ("unknown", 2, "invalid choice"),
        ("translate --model model --num-beams 1001", 2, "num_beams must be in [1, 1000], received 1001"),
        ("translate --model model --n-best 1001", 2, "n_best must be in [1, 1000], received 1001"),
        ("translate --model model --batch-size 0", 2, "expected a positive integer"),
        ("translate --model model --input missing.txt", 2, "missing.txt"),
        ("translate --model model --output missing/output.txt", 1, "missing/output.txt: cannot write"),
    ],
)
def test_help_and_early_errors_do_not_import_torch(command_line, expected_status, expected_text, tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, *command_line.split()], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert process.returncode == expected_status
    assert expected_text in (process.stderr if expected_status else process.stdout)
    assert "Traceback" not in process.stderr
    assert process.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signal_deletes_temporary_file_and_preserves_output(signal_number, tmp_path):
    output_path = tmp_path / "output.txt"
    output_path.write_text("earlier\n")
    with subprocess.Popen(
        [sys.executable, "-m", "hf_robust_mt", "translate", "--model", tmp_path, "--output", output_path],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),  # A background job inherits SIG_IGN.
    ) as process:
        while process.poll() is None and len(list(tmp_path.iterdir())) == 1:
            time.sleep(0.02)
        time.sleep(0.05)
        process.send_signal(signal_number)
        assert process.stderr.read() == b""
    assert process.returncode == 128 + signal_number
    assert list(tmp_path.iterdir()) == [output_path]
    assert output_path.read_text() == "earlier\n"


def test_main_restores_signal_handlers_and_runs_in_any_thread():
    handler = signal.getsignal(signal.SIGTERM)
    assert main(["translate"]) == 2
    assert signal.getsignal(signal.SIGTERM) == handler
    with ThreadPoolExecutor() as executor:
        assert executor.submit(main, ["translate"]).result() == 2


def test_output_file_needs_no_standard_output(tmp_path, monkeypatch):
    path = tmp_path / "text.txt"
    path.write_text("red dog\n")
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["noise", "--input", str(path), "--output", str(path), "--noise", "deletion", "--tau", "0.1"]) == 0
