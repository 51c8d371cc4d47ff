import contextlib
import gzip
import io
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hf_robust_mt.errors import OutputError
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import iterate_segments

WRITE_SCRIPT = """
import resource, sys
from hf_robust_mt.errors import OutputError
from hf_robust_mt.io.output import open_output
resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))
try:
    with open_output(sys.argv[1]) as output:
        output.write("a" * int(sys.argv[2]))
except OutputError as error:
    sys.exit(str(error))
"""


def write_text(path, text):
    with open_output(path) as output:
        output.write(text)


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "output.txt"
    path.write_text("earlier\n")
    return path


def test_file_is_utf8_with_lf_and_no_bom(tmp_path):
    write_text(tmp_path / "a.txt", "Grüße\rx\n")
    write_text(tmp_path / "a.gz", "Grüße\rx\n")
    compressed_bytes = (tmp_path / "a.gz").read_bytes()
    assert (tmp_path / "a.txt").read_bytes() == gzip.decompress(compressed_bytes) == "Grüße\rx\n".encode()
    assert compressed_bytes[3:8] == bytes(5)  # No file name flag and no timestamp.


@pytest.mark.parametrize("path", [None, "-", "/dev/stdout"])
def test_standard_output_keeps_its_order_and_stays_open(capsys, path):
    print("a")
    write_text(path, "é\n")
    print("b")
    assert capsys.readouterr().out == "a\né\nb\n"


def test_redirected_standard_output_receives_text():
    with contextlib.redirect_stdout(io.StringIO()) as standard_output:
        write_text(None, "a\n")
    assert standard_output.getvalue() == "a\n"


def test_output_may_replace_the_input(existing_path):
    with open_output(existing_path) as output:
        output.writelines(f"{segment.upper()}\n" for segment in iterate_segments(str(existing_path)))
        output.flush()
        assert existing_path.read_text() == "earlier\n"
    assert existing_path.read_text() == "EARLIER\n"


@pytest.mark.parametrize("exception", [FileNotFoundError(2, "model"), ValueError(), KeyboardInterrupt()])
def test_body_exception_is_unchanged_and_the_earlier_file_survives(existing_path, exception):
    with pytest.raises(type(exception)) as exception_info, open_output(existing_path):
        raise exception
    assert exception_info.value is exception
    assert existing_path.read_text() == "earlier\n"
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_mode_comes_from_the_existing_file_or_the_umask(existing_path, tmp_path):
    existing_path.chmod(0o664)
    previous_umask = os.umask(0o027)
    try:
        write_text(existing_path, "a")
        write_text(tmp_path / "new", "a")
    finally:
        os.umask(previous_umask)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (existing_path, tmp_path / "new")] == [0o664, 0o640]


@pytest.mark.parametrize("target_name", ["output.txt", "missing.txt"])
def test_symlink_is_followed(existing_path, target_name):
    link_path = existing_path.with_name("link")
    link_path.symlink_to(target_name)
    write_text(link_path, "new\n")
    assert link_path.is_symlink()
    assert existing_path.with_name(target_name).read_text() == "new\n"


def test_fifo_and_device_are_written_directly(tmp_path):
    os.mkfifo(fifo_path := tmp_path / "fifo")
    with ThreadPoolExecutor() as executor:
        content = executor.submit(fifo_path.read_text)
        write_text(fifo_path, "a\n")
    assert content.result() == "a\n"
    assert fifo_path.is_fifo()
    write_text(os.devnull, "a\n")
    assert Path(os.devnull).is_char_device()


def test_broken_pipe_is_not_converted():
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(write_descriptor, "wb"), contextlib.ExitStack() as stack:
        output = stack.enter_context(open_output(f"/dev/fd/{write_descriptor}"))
        os.close(read_descriptor)
        output.write("a\n")
        with pytest.raises(BrokenPipeError):
            stack.close()


@pytest.mark.parametrize("suffix", ["", "/new/", "/missing/a.txt", "/output.txt/a.txt"])
def test_unwritable_path_fails_on_entry(existing_path, suffix):
    path = f"{existing_path.parent}{suffix}"
    with pytest.raises(OutputError, match="cannot write the output") as exception_info, open_output(path):
        pytest.fail("the body must not run")
    assert str(exception_info.value).startswith(f"{path}: ")


@pytest.mark.skipif(os.geteuid() == 0, reason="root ignores file modes")
def test_read_only_file_is_not_replaced(existing_path):
    existing_path.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        write_text(existing_path, "a")


@pytest.mark.parametrize("character_count", ["100", "100000"])
def test_failed_write_gives_one_message_and_keeps_the_earlier_file(run_python, existing_path, character_count):
    result = run_python(WRITE_SCRIPT, str(existing_path), character_count)
    assert result.returncode == 1
    assert result.stderr.decode() == f"{existing_path}: cannot write the output: File too large.\n"
    assert existing_path.read_text() == "earlier\n"
    assert list(existing_path.parent.iterdir()) == [existing_path]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="/dev/full is missing")
def test_full_standard_output_gives_one_message(run_python):
    with Path("/dev/full").open("wb") as full_device:
        result = run_python(WRITE_SCRIPT, "-", "100", stdout=full_device)
    assert (result.returncode, result.stderr) == (1, b"<stdout>: cannot write the output: No space left on device.\n")
