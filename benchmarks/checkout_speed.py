"""Time indexing a large dataset and predicting on a 1080p video, in this checkout and in another, in turns."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from large_dataset import create_dataset
from predict_speed import write_video
from synthetic_data import write_images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the other checkout")
    parser.add_argument("bundle", type=Path)
    parser.add_argument("images", type=Path, help="a directory with .jpg files, for the video")
    parser.add_argument("--image-count", type=int, default=50_000)
    parser.add_argument("--frame-count", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    checkouts = {"this": Path(__file__).parents[1].resolve(), "other": arguments.checkout.resolve()}
    predict = ["-m", "archsearch", "predict", str(arguments.bundle.resolve()), "a.mp4", "--out", "out", "--overwrite"]
    commands = {
        "data check": ["-m", "archsearch", "data", "check", "dataset"],
        "data check, from the cache": ["-m", "archsearch", "data", "check", "dataset"],
        "predict": predict,
        "predict --no-draw": [*predict, "--no-draw"],
    }
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_images(directory / "images", arguments.image_count)
        create_dataset(directory / "dataset", directory / "images", arguments.image_count, "yolo")
        write_video(sorted(arguments.images.rglob("*.jpg")), arguments.frame_count, (1080, 1920), directory / "a.mp4")
        for _ in range(arguments.repeats):
            for title, command in commands.items():
                for label, checkout in checkouts.items():
                    if title == "data check":
                        shutil.rmtree(directory / label, ignore_errors=True)
                    environment = os.environ | {"PYTHONPATH": str(checkout), "ARCHSEARCH_CACHE": f"{name}/{label}"}
                    start_time = time.perf_counter()
                    subprocess.run(
                        [sys.executable, *command], cwd=name, env=environment, check=True, capture_output=True
                    )
                    seconds[title, label].append(time.perf_counter() - start_time)
    for (title, label), values in seconds.items():
        print(f"{title}, {label}: {median(values):.2f} s, of {', '.join(f'{value:.2f}' for value in values)}")


if __name__ == "__main__":
    main()
