"""`robust-mt push` against a loopback mock of the Hub."""

import base64
import hashlib
import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

import hf_robust_mt
from hf_robust_mt.cli.main import main
from hf_robust_mt.translation.loading import load_model

REPO_ID = "user/model"
TOKEN = "hf_dummy_test_token"
COMMIT_ID = "a" * 40


class MockHub(ThreadingHTTPServer):
    """Holds one repository. `is_private` is None until it exists."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.is_private = None
        self.files = {}
        self.failures = {}  # Maps the end of a path to a status and a body.


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        for suffix, response in hub.failures.items():
            if self.path.endswith(suffix):
                return self.send_body(*response)
        response = {}
        if self.path == "/api/repos/create":
            request, response = json.loads(body), {"url": f"{hub.url}/{REPO_ID}"}
            if hub.is_private is not None:
                return self.send_body(409, response)
            hub.is_private = request.get("visibility") == "private" or request.get("private", False)
        elif self.path.endswith("/preupload/main"):
            files = json.loads(body)["files"]
            response = {"files": [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in files]}
        elif self.path.endswith("/commit/main"):
            files = [row["value"] for row in map(json.loads, body.splitlines()) if row["key"] == "file"]
            hub.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            response = {"commitUrl": f"{hub.url}/{REPO_ID}/commit/{COMMIT_ID}", "commitOid": COMMIT_ID}
        return self.send_body(200, response)

    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        if hub.is_private is not None and path.removesuffix("/revision/main") == f"/api/models/{REPO_ID}":
            siblings = [{"rfilename": name} for name in hub.files]
            self.send_body(200, {"id": REPO_ID, "sha": COMMIT_ID, "private": hub.is_private, "siblings": siblings})
        elif path.startswith(f"/{REPO_ID}/resolve/") and (name := path.split("/", 5)[5]) in hub.files:
            self.send_body(200, hub.files[name])
        else:
            self.send_body(404, {})

    do_HEAD = do_GET

    def send_body(self, status, body):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT_ID)
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client reads its environment once, so this process gets patched constants and new ones get variables."""
    with MockHub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        variables = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path / "home")}
        variables |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0", "HF_HUB_ETAG_TIMEOUT": "60"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        download_url = f"{hub.url}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", download_url)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 60)
        yield hub
        hub.shutdown()


def test_push_uploads_only_the_model_which_loads_by_id(hub, model_directory, tmp_path, run_command, capsys):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    for name in ("training_args.bin", "train.log", "profile.json", "notes.py"):
        (directory / name).write_text(f"{TOKEN} {directory}")
    assert main(["push", str(directory), REPO_ID]) == 0
    assert capsys.readouterr().out == f"{hub.url}/{REPO_ID}\n"
    assert hub.is_private is True
    assert hub.files.keys() == {
        *("README.md", "config.json", "generation_config.json", "model.safetensors"),
        *("tokenizer_config.json", "source.spm", "target.spm"),
        *(path.name for path in model_directory.glob("*.py")),
    }
    for name in ("config.json", "tokenizer_config.json"):
        assert json.loads(hub.files[name])["auto_map"] == json.loads((directory / name).read_text())["auto_map"]
    private_texts = [TOKEN, tmp_path.parent, sys.prefix, *hf_robust_mt.__path__]
    assert not [name for name, data in hub.files.items() for text in private_texts if os.fsencode(text) in data]
    process = run_command("translate", "--model", REPO_ID, input="Red dog?\n")
    assert process.stdout == "Rot hund?\n", process.stderr


@pytest.mark.parametrize(
    ("name", "command"),
    [("punctuator", "punctuate --model {}"), *((name, "score --feature lm={}") for name in ("rnn", "interpolation"))],
)
def test_push_uploads_an_auxiliary_model(hub, run_main, name, command):
    shutil.copytree(Path(__file__).parent / "formats" / "version-1" / name, "model")
    run_main(f"push model {REPO_ID}", {"model/README.md": "secret", "model/text": "secret", "input": "red dog\n"})
    assert hub.is_private is True
    assert b"- hf-robust-mt" in hub.files["README.md"]
    for file_name, content in hub.files.items():
        assert b"secret" not in content
        Path("downloaded", file_name).parent.mkdir(parents=True, exist_ok=True)
        Path("downloaded", file_name).write_bytes(content)
    actual, expected = (run_main(f"{command.format(item)} --input input") for item in ("downloaded", "model"))
    assert actual == expected


@pytest.mark.parametrize(
    ("was_private", "options", "expected_status", "expected_private", "expected_text"),
    [
        (None, ["--public"], 0, False, ""),
        (False, [], 2, False, "exists and is public"),
        (True, ["--public"], 0, True, "stays private"),
    ],
)
def test_visibility(
    hub, model_directory, capsys, was_private, options, expected_status, expected_private, expected_text
):
    hub.is_private = was_private
    assert main(["push", str(model_directory), REPO_ID, *options]) == expected_status
    assert hub.is_private is expected_private
    assert bool(hub.files) == (expected_status == 0)
    assert expected_text in capsys.readouterr().err


@pytest.mark.parametrize(
    ("path", "status", "body"),
    [
        ("/create", 401, {"error": "invalid token"}),
        ("/create", 200, b"<html>"),
        ("/validate-yaml", 400, {"errors": [{"message": "invalid tag"}]}),
        ("/commit/main", 500, {"error": "internal error"}),
    ],
)
def test_server_error_gives_one_message(hub, model_directory, capsys, path, status, body):
    hub.failures[path] = (status, body)
    assert main(["push", str(model_directory), REPO_ID]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert f"{REPO_ID}: the upload failed" in message


def test_invalid_request_creates_no_repository(hub, model_directory, tmp_path, capsys, monkeypatch):
    def assert_rejected(directory, repo_id, expected_text):
        assert main(["push", str(directory), repo_id]) == 2
        assert expected_text in capsys.readouterr().err
        assert hub.is_private is None

    assert_rejected(model_directory, "a/b/c", "Invalid repository id")
    assert_rejected(tmp_path / "missing", REPO_ID, "no such directory")
    assert_rejected(tmp_path, REPO_ID, "not a model directory")
    monkeypatch.delenv("HF_TOKEN")
    assert_rejected(model_directory, REPO_ID, "No Hugging Face token")


@pytest.mark.parametrize("front_matter", ["", "---\ntitle: Notes\ntags:\n- work\n---\nlibrary_name: ours\n"])
def test_private_readme_is_kept_and_not_uploaded(hub, task, run_main, front_matter, caplog):
    Path("model").mkdir()
    files = {"model/README.md": f"{front_matter}The customer is secret.\n"}
    data_options = f"--source {task.directory}/valid.source --target {task.directory}/valid.target"
    options = f"--max-steps 1 --output-dir model --overwrite --push-to-hub --hub-model-id {REPO_ID}"
    assert run_main(f"train {task.directory}/recipe.yaml {data_options} {options}", files) == f"{hub.url}/{REPO_ID}\n"
    assert Path("model/README.md").read_text() == files["model/README.md"]
    assert not any(b"secret" in content for content in hub.files.values())
    assert b"| Training pairs | 41 |" in hub.files["README.md"]
    assert "model/README.md is not uploaded" in caplog.text


def test_edited_card_is_uploaded_and_a_generic_one_does_not_replace_it(hub, model_directory, run_main):
    shutil.copytree(model_directory, "model", ignore=shutil.ignore_patterns(".*"))
    card = Path("model/README.md").read_text().replace("---\n", "---\nlicense: mit\n", 1) + "Trained on talks.\n"
    for readme in ("\ufeff" + card.replace("\n", "\r\n"), "Private notes.\n"):
        run_main(f"push model {REPO_ID}", {"model/README.md": readme})
        assert hub.files["README.md"].decode() == card


def test_paths_and_tokens_of_a_pretrained_model_are_not_uploaded(hub, marian_directory, run_main):
    private_settings = {
        "config.json": {"_name_or_path": "/home/secret", "teacher": {"_name_or_path": "/home/secret", "size": 3}},
        "tokenizer_config.json": {"special_tokens_map_file": "/home/secret", "token": "hf_secret"},
    }
    for name, settings in private_settings.items():
        (marian_directory / name).write_text(json.dumps(json.loads((marian_directory / name).read_text()) | settings))
    run_main(f"push {marian_directory} {REPO_ID}")
    assert not [name for name, data in hub.files.items() if b"secret" in data or bytes(marian_directory.parent) in data]
    assert json.loads(hub.files["config.json"])["teacher"] == {"size": 3}
    Path("downloaded").mkdir()
    for name, content in hub.files.items():
        Path("downloaded", name).write_bytes(content)
    assert load_model("downloaded")[1]("ab").input_ids == load_model(marian_directory)[1]("ab").input_ids


def test_token_in_the_card_stops_the_upload(hub, model_directory, run_main):
    shutil.copytree(model_directory, "model")
    card = Path("model/README.md").read_text() + f"Log in with hf_{'x' * 34}.\n"
    assert "README.md holds an access token" in run_main(f"push model {REPO_ID}", {"model/README.md": card}, status=2)
    assert hub.is_private is None


def test_trainer_pushes_only_the_model(hub, model_directory, tmp_path):
    model, tokenizer = load_model(model_directory)
    options = {"max_steps": 1, "use_cpu": True, "push_to_hub": True, "hub_model_id": REPO_ID, "hub_token": TOKEN}
    trainer = hf_robust_mt.RobustSeq2SeqTrainer(
        model,
        hf_robust_mt.RobustSeq2SeqTrainingArguments(str(tmp_path), **options),
        data_collator=hf_robust_mt.DataCollatorForNoisySeq2Seq(tokenizer, model),
        train_dataset=[{"source": "red dog", "target": "rot hund"}],
    )
    for name in ("transcript.txt", "README.md"):
        (tmp_path / name).write_text(TOKEN)
    trainer.train()
    assert not hub.files
    trainer.save_model()
    assert hub.is_private
    assert {"model.safetensors", "README.md"} <= hub.files.keys()
    assert not {"transcript.txt", "training_args.bin"} & hub.files.keys()
    assert not any(TOKEN.encode() in content or bytes(tmp_path) in content for content in hub.files.values())
