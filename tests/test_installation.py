import ast
import configparser
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Runs both commands from the installed copy, and fails if the checkout is imported instead.
SCRIPT = """
import sys, hf_robust_mt
from hf_robust_mt.cli.main import main
assert hf_robust_mt.__file__.startswith(sys.argv[1])
assert main("train --source text --target text --output-dir model --max-steps 2".split()) == 0
assert main("translate --model model --input text".split()) == 0
"""


def normalize_name(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def test_declared_dependencies_are_the_imported_ones():
    module_names = {"silero_vad"}  # Only its weights are read.
    for path in (ROOT / "hf_robust_mt").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                module_names.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                module_names.add(node.module.partition(".")[0])
    distributions = packages_distributions()
    imported = {
        normalize_name(distributions[name][0]) for name in module_names - {"hf_robust_mt", *sys.stdlib_module_names}
    }
    (config := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    requirements = f"{config['options']['install_requires']} {config['options.extras_require']['speech']}".split()
    assert imported == {normalize_name(re.match(r"[\w.-]+", item)[0]) for item in requirements}


def test_wheel_trains_and_translates_outside_the_checkout(tmp_path):
    shutil.copytree(
        ROOT / "hf_robust_mt", tmp_path / "source/hf_robust_mt", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "--target", "site", "./source"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "site/hf_robust_mt/experiments/templates/report.html").is_file()
    (tmp_path / "text").write_text("red dog\nblue cat\n")
    command, environment = (
        [sys.executable, "-c", SCRIPT, tmp_path / "site"],
        os.environ | {"PYTHONPATH": str(tmp_path / "site")},
    )
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout.count("\n")) == (0, 2), process.stderr
