"""The output of `predict` is valid after a kill or a full disk."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

import archsearch
from archsearch import InputError

from videos import write_frames

BUNDLE = Path(__file__).parents[1] / "stored/format-1/run/models/best"
COCO_FILE = "dataset/annotations/instances_default.json"
# A write past the file size limit is cut short, and the next one fails, as on a full disk.
SCRIPT = """
import os, resource, sys, archsearch
bundle, video, output, max_bytes, last_frame, draw = sys.argv[1:]
predict = archsearch.predict
resource.setrlimit(resource.RLIMIT_FSIZE, (int(max_bytes),) * 2)
on_frame = lambda prediction: prediction.frame == int(last_frame) and os.kill(os.getpid(), 9)
predict(bundle, video, out=output, save="coco", draw=bool(draw), confidence=0, max_detections=5, on_frame=on_frame)
"""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    frames = np.random.default_rng(0).integers(256, size=(100, 48, 64, 3), dtype=np.uint8)
    return write_frames(tmp_path_factory.mktemp("video") / "a.mp4", frames)


def run_script(video, output, max_bytes=10**9, last_frame=-1, draw="1"):
    command = [sys.executable, "-B", "-c", SCRIPT, BUNDLE, video, output, max_bytes, last_frame, draw]
    environment = os.environ | {"PYTHONPATH": str(Path(archsearch.__file__).parents[1])}
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)


def count_valid_frames(output):
    coco, predictions = (json.loads((output / name).read_text()) for name in (COCO_FILE, "predictions.json"))
    assert (
        len(coco["annotations"]) == 5 * len(coco["images"]) and len(coco["images"]) - len(predictions["pictures"]) <= 1
    )
    assert all((output / "dataset/images/default" / image["file_name"]).is_file() for image in coco["images"])
    return len(predictions["pictures"])


def count_video_frames(path):
    with av.open(path) as container:
        return sum(1 for packet in container.demux(video=0) if packet.size)


def test_a_killed_command_leaves_valid_files_that_only_an_edit_protects_from_overwrite(video, tmp_path):
    output = tmp_path / "out"
    assert run_script(video, output, last_frame=39).returncode == -9
    assert count_valid_frames(output) == 40 and count_video_frames(output / "a.mp4") >= 24
    status = (output / COCO_FILE).stat()
    (output / COCO_FILE).write_text("{}")
    with pytest.raises(InputError, match="was modified after predict wrote it"):
        archsearch.predict(BUNDLE, video, out=output, overwrite=True)
    os.utime(output / COCO_FILE, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert archsearch.predict(BUNDLE, video, out=output, overwrite=True, stride=50).pictures


@pytest.mark.parametrize(("max_bytes", "draw"), [(100_000, "1"), (20_000, "")])
def test_a_full_disk_leaves_valid_files_and_is_named_as_the_cause(video, tmp_path, max_bytes, draw):
    result = run_script(video, output := tmp_path / "out", max_bytes, draw=draw)
    assert "File too large" in result.stderr.splitlines()[-1] and 10 <= count_valid_frames(output) < 100
    assert not draw or count_video_frames(output / "a.mp4") >= 12
    assert archsearch.predict(BUNDLE, video, out=output, overwrite=True, stride=50).pictures
