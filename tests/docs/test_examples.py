"""The examples in the docs run as they are written, with small networks and short times."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import yaml
from typer.main import get_command

import archsearch
from archsearch.cli.app import app

from commands import has_finished

DOCS = Path(__file__).parents[2] / "docs"
VIDEO_FRAME_COUNT = 300
SHORT_RUN_SETTINGS = {"pretrained": False, "baseline": None, "finalists": {"best": {}}, "steps": 10, "trials": 2}


def read_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"))


def read_archsearch_column(heading):
    """Return the cells that are code in the second column of that section of ultralytics.md."""
    section = (DOCS / "ultralytics.md").read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?m)^\|[^|]*\| `([^`]*)` \|", section)


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


@pytest.fixture
def project(copy_stored):
    """Has `data/`, a `run/` that was trained on it, and that run's small `space.yaml`."""
    return copy_stored("0.3.0")


@pytest.fixture(autouse=True)
def working_directory(project, tmp_path, monkeypatch):
    """The current directory, with the files that the pages assume."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "data", "dives")
    shutil.copy("dives/images/0000.jpg", "frame.jpg")
    images = [cv2.imread(str(path)) for path in sorted(Path("dives/images").iterdir())]
    writer = cv2.VideoWriter("dive.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, images[0].shape[1::-1])
    for index in range(VIDEO_FRAME_COUNT):
        writer.write(cv2.flip(images[index % len(images)], 1))
    writer.release()


@pytest.fixture
def run_example(project, invoke_cli):
    """A function that runs a command line, and returns its stdout. Appended options override the example's own."""

    def run_command(line):
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "run":
            settings = SHORT_RUN_SETTINGS | {"space": str(project / "space.yaml")}
            arguments += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
            # Ten steps from random weights would leave the later examples without detections.
            arguments += [] if "--from" in arguments else ["--from", project / "run"]
        elif arguments[0] == "train":
            arguments += ["--time", "1s", "--size", "64"] + ["--no-pretrained"] * (arguments[1] == "plain")
        if program == "python3":
            result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        else:
            assert program == "archsearch", line
            result = invoke_cli(*arguments)
        assert has_finished(result), f"{line}: {result.stderr}"
        return result.stdout

    return run_command


@pytest.mark.slow
def test_the_tutorial_leads_from_labeled_frames_to_a_deployed_model(run_example):
    shutil.copy("dive.mp4", "dive2.mp4")
    lines = "".join(read_code_blocks("tutorial.md", "sh")).splitlines()
    shutil.copy("dive.mp4", "dive1.mp4")
    for line in lines:
        stdout = run_example(line)
        if "--save" in line:
            shutil.copytree("dive2/dataset", "corrected")  # in place of the labeling tool

    assert all(Path(path).is_file() for path in ("sheet.jpg", "errors.html", "baseline/report.html"))
    label_paths = list(Path("corrected/train/labels").iterdir())
    assert len(label_paths) == VIDEO_FRAME_COUNT // 60 and all(path.read_text() for path in label_paths)
    first, second = (read_json(f"{run}/models/best/split.json") for run in ("first", "second"))
    assert second["train"] != first["train"]
    assert yaml.safe_load(Path("second/recipe.yaml").read_text())["start_from"] == str(Path("first").resolve())
    assert len(read_json("preview/predictions.json")["pictures"]) == VIDEO_FRAME_COUNT
    assert json.loads(stdout)["detections"]


@pytest.mark.slow
def test_the_ultralytics_equivalents_run(run_example):
    names = Path("dives/classes.txt").read_text().split()
    Path("data.yaml").write_text(yaml.safe_dump({"train": "dives/images", "names": names}))
    for line in read_archsearch_column("Commands"):
        run_example(line)
    for path in ("tuned/metrics.csv", "search/report.html", "errors.html", "stills/frame.jpg", "video/dive.mp4"):
        assert Path(path).is_file(), path
    assert len(list(Path("labels/dataset/train/labels").iterdir())) == VIDEO_FRAME_COUNT

    namespace = {"archsearch": archsearch, "cv2": cv2}
    exec("\n".join(read_archsearch_column("Python")), namespace)
    assert namespace["result"].classes == tuple(names)


def test_the_options_on_the_ultralytics_page_exist():
    commands = get_command(app).commands
    options = {option for name in ("train", "predict") for param in commands[name].params for option in param.opts}
    documented_options = {cell.split()[0] for cell in read_archsearch_column("Options")}
    assert documented_options and documented_options <= options


@pytest.mark.slow
def test_the_python_reference_runs(project, run_example, monkeypatch, capsys):
    shutil.copytree(project / "run", "runs/jetson_10w-dives")
    run_search, settings = archsearch.run, SHORT_RUN_SETTINGS | {"space": str(project / "space.yaml")}
    # `setitem`, so that the module's lazy `__getattr__` applies again afterwards.
    monkeypatch.setitem(vars(archsearch), "run", lambda recipe, **keys: run_search(recipe, settings=settings, **keys))
    namespace = {}
    for block in read_code_blocks("python.md", "python"):
        exec(block, namespace)
    box_count = len(Path("dives/labels/0000.txt").read_text().splitlines())
    assert [len(result) for result in namespace["results"]] == [box_count] * 3
    assert cv2.imread("frame-boxes.jpg").shape == cv2.imread("frame.jpg").shape
    assert namespace["evaluation"].map50 > 0.9
    assert len(namespace["predictions"].pictures) == VIDEO_FRAME_COUNT
    assert "Fine-tune and export best: about" in capsys.readouterr().out

    [line] = re.findall(r"(?m)^archsearch .*", "".join(read_code_blocks("python.md", "sh")))
    run_example(line.replace("BUNDLE", "runs/jetson_10w-dives/models/best"))
    assert Path("predictions/frame.jpg").is_file()
