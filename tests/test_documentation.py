"""Runs the examples of each page in order, on small files and with small models under the names that the page uses."""

import gzip
import importlib
import re
import shlex
import shutil
import string
from pathlib import Path

import pytest
from transformers import BertConfig, BertModel, BertTokenizer

from hf_robust_mt.cli.main import COMMAND_SUMMARIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SOURCE_NAMES = """train.es valid.es valid.asr.es test.es test.asr.es talks.en talk.asr.en train.zh train.src
valid.asr test.asr"""
TARGET_NAMES = """train.en valid.en test.en test.en.0 test.en.1 output.en noisy.en clean.en output.zh old.en
new.en old.asr.en new.asr.en first.txt second.txt a.test b.test c.test a.valid b.valid c.valid train.tgt valid.tgt
test.tgt"""
MODEL_NAMES = "my-model my-name/my-model clean-model noisy-model seed-1 seed-2"


def create_files(task):
    sources, targets = zip(*task.generate_pairs(6, seed=3), strict=True)
    segments = "".join(f"<seg>{target}</seg>" for target in targets)
    return {
        **dict.fromkeys(SOURCE_NAMES.split(), "\n".join(sources)),
        **dict.fromkeys(TARGET_NAMES.split(), "\n".join(targets)),
        **dict.fromkeys(["first.ctm", "second.ctm", "third.ctm"], "talk 1 0 1 red"),
        "raw.es": "\n".join(f"{source} ya" for source in sources),
        "raw.en": "\n".join(f"{target} now" for target in targets),
        "valid.asr.en": "\n".join(targets).replace("a", "e"),
        "talks.out": " ".join(targets),
        "third.nbest": "\n".join(f"{index} ||| {target} ||| ||| 0" for index, target in enumerate(targets)),
        "tst2015.zh.xml": f'<refset><doc docid="1"><translator>7</translator>{segments}</doc></refset>',
        "names.tsv": "rot\tred",
    }


@pytest.fixture
def prepare_page(run_main, request, task, model_directory, multilingual_t5_directory):
    def create_inputs(examples):
        for name, text in create_files(task).items():
            Path(name).write_text(f"{text}\n", encoding="utf-8")
        Path("test.plf.gz").write_bytes(gzip.compress(b"((('red', 0, 1),),)\n"))
        for name in MODEL_NAMES.split():
            shutil.copytree(model_directory, name, ignore=shutil.ignore_patterns("checkpoint-*"))
        shutil.copytree(multilingual_t5_directory, "google-t5/t5-small")
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
        BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(
            "FacebookAI/roberta-base"
        )
        config = BertConfig(vocab_size=len(tokens), hidden_size=12, num_hidden_layers=1, intermediate_size=8)
        BertModel(config).save_pretrained("FacebookAI/roberta-base")
        if "talk.mp3" in examples:
            speech = request.getfixturevalue("synthesize_speech")("please open the door")
            request.getfixturevalue("write_audio")(Path("talk.mp3"), speech, codec="libmp3lame")
            Path("openai").mkdir()
            Path("openai/whisper-small").symlink_to(request.getfixturevalue("whisper_directory"))

    return create_inputs


def run_shell_line(line, run_main):
    """Only `robust-mt` runs. `push` has its own tests, against a mock server."""
    piped_text = None
    for command in line.split(" | "):
        program, *arguments = shlex.split(command, comments=True) or [""]
        if program == "echo":
            piped_text = " ".join(arguments)
        elif program == "robust-mt" and arguments[0] != "push":
            if "--output-dir" in arguments:
                shutil.rmtree(arguments[arguments.index("--output-dir") + 1], ignore_errors=True)
            command_line = re.sub(r"--max-minutes \d+", "--max-steps 2", shlex.join(arguments))
            command_line += " --noises unigram --taus 0.1" * (arguments[0] == "sweep")
            if piped_text is not None:
                command_line += " --hypothesis piped" if arguments[0] == "evaluate" else " --input piped"
            piped_text = run_main(command_line, {"piped": piped_text or ""})


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^(robust-mt|```python)", page.read_text(), re.MULTILINE)],
    ids=lambda page: page.name,
)
def test_examples_run(page, prepare_page, run_main):
    blocks = CODE_BLOCK.findall(page.read_text())
    prepare_page(str(blocks))
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        else:
            for line in code.replace("\\\n", " ").splitlines():
                run_shell_line(line, run_main)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


@pytest.mark.parametrize("command", COMMAND_SUMMARIES)
def test_help_example_parses(command):
    parser = importlib.import_module(f"hf_robust_mt.cli.{command.replace('-', '_')}").create_parser()
    example = shlex.split(parser.epilog.partition("example:")[2].replace("\\\n", " "))
    assert example[:2] == ["robust-mt", command]
    parser.parse_args(example[2:])
