import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest
from hypothesis import settings

from archsearch.cli import main
from archsearch.data.demo import write_scenes

from commands import has_finished

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# Each has characters that HTML, a spreadsheet, rich's markup or a shell would interpret.
CLASS_NAMES = ["<script>", "=<img src=x onerror=alert(1)></script>", "[bold]海参", "it's $HOME"]


@pytest.hookimpl(tryfirst=True)  # before `-m` deselects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if "resumed_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    with patch.dict(os.environ, ARCHSEARCH_CACHE=str(tmp_path_factory.mktemp("cache"))):
        yield


@pytest.fixture(scope="session", autouse=True)
def weights_directory():
    """The value of ARCHSEARCH_WEIGHTS, which only the tests that request `published_weights` see. Nothing downloads."""
    with patch.dict(os.environ, ARCHSEARCH_OFFLINE="1"):
        yield os.environ.pop("ARCHSEARCH_WEIGHTS", None)


@pytest.fixture
def published_weights(weights_directory, monkeypatch):
    if not weights_directory:
        pytest.skip("set ARCHSEARCH_WEIGHTS to a directory that contains the built-in detectors' files")
    monkeypatch.setenv("ARCHSEARCH_WEIGHTS", weights_directory)
    return Path(weights_directory)


@pytest.fixture
def yolo_directory():
    if "ARCHSEARCH_TEST_YOLO" not in os.environ:
        pytest.skip("set ARCHSEARCH_TEST_YOLO to a directory that contains yolo11n.onnx and yolo26n.onnx")
    return Path(os.environ["ARCHSEARCH_TEST_YOLO"])


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """The directory of a generated YOLO dataset with four classes."""
    directory = tmp_path_factory.mktemp("scenes")
    write_scenes(directory, {"train": 96, "val": 32, "test": 8})
    return directory


@pytest.fixture
def public_data():
    if "ARCHSEARCH_TEST_DATA" not in os.environ:
        pytest.skip("set ARCHSEARCH_TEST_DATA to a directory that contains aquarium, ruie and bccd")
    return Path(os.environ["ARCHSEARCH_TEST_DATA"])


@pytest.fixture(scope="session")
def shell():
    """A function that runs the command line in a subprocess. `env` adds environment variables."""

    def run_subprocess(*arguments, cwd=None, env=None):
        command = [sys.executable, "-m", "archsearch", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {}))

    return run_subprocess


@pytest.fixture(scope="session")
def invoke_cli():
    """Like `shell`, but in this process, which saves the seconds that importing torch takes."""

    def run_in_process(*arguments, cwd="."):
        command = ["archsearch", *map(str, arguments)]
        stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        sigterm_handler = signal.getsignal(signal.SIGTERM)
        try:
            with (
                chdir(cwd),
                patch.object(sys, "argv", command),
                redirect_stdout(stdout),
                redirect_stderr(stderr),
                pytest.raises(SystemExit) as exit_info,
            ):
                main()
        finally:
            signal.signal(signal.SIGTERM, sigterm_handler)
        outputs = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
        return subprocess.CompletedProcess(command, exit_info.value.code, *outputs)

    return run_in_process


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory):
    """The path of a recipe that runs in seconds: two families of very small networks, on 36 images."""
    project = shutil.copytree(Path(__file__).with_name("tiny"), tmp_path_factory.mktemp("tiny") / "project")
    write_scenes(project / "data", {"train": 24, "val": 8, "test": 4})
    return project / "recipe.yaml"


@pytest.fixture(scope="session")
def copy_stored(tmp_path_factory):
    """A function that copies `tests/stored/NAME`, and points the recipes of its runs at the copy."""

    def copy_project(name):
        source = Path(__file__).with_name("stored") / name
        project = shutil.copytree(source, tmp_path_factory.mktemp("stored") / "project")
        for recipe in project.glob("*/recipe.yaml"):
            recipe.write_text(recipe.read_text().replace("/project", str(project)))
        return project

    return copy_project


@pytest.fixture
def stored(copy_stored):
    """A copy of the oldest stored project. It has `run/`, `data/` and `measured.yaml`."""
    return copy_stored("format-1")


@pytest.fixture(scope="session")
def write_imagenet_weights():
    """A function that writes random weights into a directory, under the name of MobileNetV4's ImageNet checkpoint."""
    import safetensors.torch
    import timm

    def write_weights(directory):
        directory.mkdir(exist_ok=True)
        weights = timm.create_model("mobilenetv4_conv_small").state_dict()
        safetensors.torch.save_file(weights, directory / "mobilenetv4_conv_small.e2400_r224_in1k.safetensors")
        return directory

    return write_weights


class ResumedRun(NamedTuple):
    directory: Path
    data: Path
    arguments: list
    stdout: str  # of the second process
    summary: dict
    stages_done_before_kill: list


@pytest.fixture(scope="session")
def resumed_run(tmp_path_factory, scenes, shell, write_imagenet_weights):
    """An offline run of a built-in recipe, killed after three stages and resumed. Its tests are marked `slow`."""
    import torch

    project, offline = tmp_path_factory.mktemp("run"), {"HF_HUB_OFFLINE": "1"}
    directory, data = project / "my run; $x", shutil.copytree(scenes, project / "data")
    (data / "classes.txt").write_text("\n".join(CLASS_NAMES), "utf-8")
    torch.manual_seed(0)
    overrides = {"size": "160x192", "weights": write_imagenet_weights(project / "weights"), "steps": 150, "trials": 24}
    arguments = ["run", "jetson_10w", "--data", data, "--out", directory]
    arguments += [f"--set={key}={value}" for key, value in overrides.items()]

    stages_done, state_path = [], directory / "state.json"
    with subprocess.Popen([sys.executable, "-m", "archsearch", *arguments], env=os.environ | offline) as process:
        while len(stages_done) < 3 and process.poll() is None:
            time.sleep(0.2)
            stages_done = json.loads(state_path.read_text())["done"] if state_path.exists() else []
        process.kill()
    result = shell(*arguments, env=offline)
    assert has_finished(result) and not result.stderr
    summary = json.loads((directory / "summary.json").read_text("utf-8"))
    return ResumedRun(directory, data, arguments, result.stdout, summary, stages_done)
