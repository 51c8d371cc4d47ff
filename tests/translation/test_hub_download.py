"""Loading by id from a loopback mock of the Hub, in a new process, since the client reads its endpoint once."""

import json
import os
import subprocess
import sys

import torch
from safetensors.torch import load_file

from tests.test_hub import COMMIT_ID, REPO_ID, HubRequestHandler, hub  # noqa: F401

SCRIPT = """
import contextlib, json, sys
from huggingface_hub import constants
from transformers import modeling_utils
from hf_robust_mt.neural import loading
from hf_robust_mt.progress import ProgressTask
from hf_robust_mt.translation.loading import load_model

conversions, task = [], ProgressTask("", "", None, 0)
modeling_utils.auto_conversion = lambda name, **_: conversions.append(name)
loading.track_progress = lambda *_, **__: contextlib.nullcontext(task)
weights = [load_model(sys.argv[1])[0].shared.weight[0].tolist()]
constants.HF_HUB_OFFLINE = True
weights.append(load_model(sys.argv[1])[0].shared.weight[0].tolist())
print(json.dumps({"conversions": conversions, "megabytes": [task.count, task.total], "weights": weights}))
"""


def send_file_or_listing(handler, send_file=HubRequestHandler.do_GET):
    """The download of shards lists the repository."""
    if "/tree/" not in handler.path or "additional_chat_templates" in handler.path:
        return send_file(handler)
    files = handler.server.files.items()
    return handler.send_body(
        200, [{"type": "file", "path": name, "size": len(data), "oid": COMMIT_ID} for name, data in files]
    )


def test_pickled_weights_download_with_progress_and_no_conversion(request, t5_directory, tmp_path, monkeypatch):
    server, tensors = request.getfixturevalue("hub"), load_file(t5_directory / "model.safetensors")
    monkeypatch.setattr(HubRequestHandler, "do_GET", send_file_or_listing)
    names = [f"pytorch_model-0000{number}-of-00002.bin" for number in (1, 2)]
    weight_map = {key: names[index % 2] for index, key in enumerate(tensors)}
    for name in names:
        torch.save({key: tensor for key, tensor in tensors.items() if weight_map[key] == name}, t5_directory / name)
    (t5_directory / "pytorch_model.bin.index.json").write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))
    server.files = {path.name: path.read_bytes() for path in t5_directory.iterdir() if path.suffix != ".safetensors"}
    server.is_private = False
    variables = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "cache")}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, REPO_ID], env=os.environ | variables, timeout=300)
    assert json.loads(output) == {
        "conversions": [],
        "megabytes": [sum(len(server.files[name]) for name in names) / 1e6] * 2,
        "weights": [tensors["shared.weight"][0].tolist()] * 2,
    }
