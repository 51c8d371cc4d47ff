"""The check of what an output may replace: no input of the command, and in a directory only its own files."""

import hashlib
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import TextIO

from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.detection import list_sample_lines
from hf_robust_mt.io.diagnostics import format_values
from hf_robust_mt.io.formats import TEXT, FileFormat
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.output import STANDARD_OUTPUT_PATHS, open_output, translate_write_errors
from hf_robust_mt.io.sources import FORMATS_BY_SUFFIX, detect_input_format
from hf_robust_mt.io.specification import InputSpecification, open_binary_input, parse_specification

MODEL_FILE_PATTERNS = (
    *("*config.json", "tokenizer*", "vocab*", "merges.txt", "words.json", "*tokens*.json", "*.index.json"),
    *("*.safetensors", "*.bin", "*.spm", "*.model", "*.arpa", "*.py", "README.md", "noise_profile.json"),
)
MANIFEST_FILE_NAME = ".robust-mt-files.jsonl"
FORMAT_VERSION = 1


def check_output_path(
    path: str | Path | None,
    inputs: Iterable[str | Path],
    *,
    output_format: FileFormat | None = None,
    replaceable_inputs: Sequence[str] = (),
) -> None:
    """Raise `InputError` if `path` is one of `inputs`, or a file of a model directory among them.

    Args:
        inputs: segment specifications, files and models. Those that do not exist locally are ignored.
        replaceable_inputs: those of `inputs` that the output is a new version of. One may be replaced if it has
            `output_format`, and writing that format loses no column, time or markup.
    """
    if path is None or os.fspath(path) in STANDARD_OUTPUT_PATHS or not Path(path).is_file():
        return
    protected_inputs = Counter(map(str, inputs)) - Counter(replaceable_inputs)
    for name in dict.fromkeys([*protected_inputs, *replaceable_inputs]):
        if (specification := find_replaced_input(Path(path), name)) is None:
            continue
        if name in protected_inputs:
            raise InputError(f"{path}: the output would replace the input {name}. Give the output another name.")
        if not specification.is_regular_file:  # A descriptor, whose position the check must not move.
            specification = replace(specification, path=os.fspath(path))
        if not (output_format and output_format.is_lossless and _has_format(specification, output_format)):
            raise InputError(
                f"{path}: the output would replace the input {name}, and lose its columns, ids, times, markup or "
                "scores. Give the output another name."
            )


def _has_format(specification: InputSpecification, file_format: FileFormat) -> bool:
    """Lines with ids or columns are plain text only as `FILE:plain`."""
    if specification.column is not None:
        return FORMATS_BY_SUFFIX.get(specification.column) is file_format
    if (input_format := detect_input_format(specification)) is not TEXT or file_format is not TEXT:
        return input_format is file_format
    with open_binary_input(specification) as stream:
        lines = list_sample_lines(LineReader(stream, specification).first_lines)
    return 2 * sum("\t" in line.strip() or " ||| " in line for line in lines) < max(len(lines), 1)


def find_replaced_input(path: Path, name: str) -> InputSpecification | None:
    """Return the input `name` if writing `path` would replace it, or one of its files if it is a model directory."""
    with suppress(InputError, OSError):  # The reader reports a missing input.
        specification = parse_specification(name)
        input_path = Path(specification.path)
        if input_path.is_dir():
            is_model_file = any(fnmatch(path.name, pattern) for pattern in MODEL_FILE_PATTERNS)
            is_inside = path.parent.resolve().is_relative_to(input_path.resolve())
            return specification if is_model_file and is_inside else None
        if os.path.samestat(path.stat(), os.fstat(0) if specification.is_standard_input else input_path.stat()):
            return specification
    return None


class OutputDirectory:
    """A directory in which `command` replaces only the files that it wrote and that are unchanged since.

    A manifest has a row with the command and the hash of each written file. Rows are appended, so that the time per
    file is constant and concurrent commands lose none.

    Args:
        overwrite: allows replacing any file except `inputs`.
    """

    def __init__(self, path: Path, *, command: str, overwrite: bool = False, inputs: Iterable[str | Path] = ()) -> None:
        self.path, self.command, self.overwrite = path, command, overwrite
        self._inputs_by_path: dict[Path, str | Path] = {}
        for name in inputs:
            with suppress(InputError):  # The reader reports a missing input.
                self._inputs_by_path[Path(parse_specification(os.fspath(name)).path).resolve()] = name
        self._hashes = self._read_hashes()

    def create_directory(self) -> None:
        """Raise `OutputError` unless files can be written."""
        with translate_write_errors(str(self.path)):
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()

    def is_own_file(self, name: str) -> bool:
        """Return whether the command wrote the file, and it is unchanged."""
        path = self.path / name
        return name in self._hashes and path.is_file() and _hash_file(path) in self._hashes[name]

    def check_names(self, names: Iterable[str]) -> None:
        """Raise `InputError` if a file of one of the relative `names` exists, and may not be replaced."""
        existing_names = [name for name in names if os.path.lexists(self.path / name)]
        for path in (self.path / name for name in existing_names):
            if (input_name := self._inputs_by_path.get(path.resolve())) is not None:
                check_output_path(path, [input_name])
        if not self.overwrite and (foreign_names := [name for name in existing_names if not self.is_own_file(name)]):
            raise InputError(
                f"{self.path}: the output would replace {format_values(foreign_names)}, which '{self.command}' did not "
                "write or which changed since. Give another --output-dir, or allow it with --overwrite."
            )

    def record_file(self, name: str, content_path: Path | None = None) -> None:
        """Mark the file as the command's own. `content_path` is a staged file that is about to take that name."""
        digest = _hash_file(content_path or self.path / name)
        row = {"version": FORMAT_VERSION, "command": self.command, "name": name, "sha256": digest}
        manifest_path = self.path / MANIFEST_FILE_NAME
        with translate_write_errors(str(manifest_path)), manifest_path.open("ab") as manifest:
            manifest.write(f"\n{json.dumps(row)}".encode())  # A row that a kill has cut does not absorb the next.
        self._hashes.setdefault(name, set()).add(digest)

    @contextmanager
    def open_file(self, name: str) -> Iterator[TextIO]:
        """Write the file atomically, as `open_output` does, and record it."""
        self.check_names([name])
        with open_output(self.path / name) as output:
            yield output
        self.record_file(name)

    def _read_hashes(self) -> dict[str, set[str]]:
        hashes: dict[str, set[str]] = {}
        manifest_path = self.path / MANIFEST_FILE_NAME
        for line in manifest_path.read_bytes().splitlines() if manifest_path.is_file() else ():
            try:
                row = json.loads(line)
                check_format_version(row["version"], FORMAT_VERSION)
                if row["command"] == self.command:
                    hashes.setdefault(row["name"], set()).add(row["sha256"])
            except InputError as error:
                raise InputError(f"{manifest_path}: {error}.") from error
            except (ValueError, TypeError, KeyError):  # The file of a damaged row is treated as the user's.
                continue
        return hashes


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
