"""Train a YOLO model under ultralytics, and export it to ONNX. Run it with the Python of `make peers`.

It uses ultralytics' defaults, except those that would slow it down: it uses every allowed core, caches the images in
memory, does not accumulate gradients, and does not validate between epochs.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ultralytics_setup import import_ultralytics

BATCH_SIZE = 16
WARMUP_STEPS = 2  # excluded from the throughput, because they compile kernels


def compute_throughput(step_end_times: Sequence[float]) -> float | None:
    """Return the images per second after the warm-up, or None if there were too few steps."""
    times = step_end_times[WARMUP_STEPS:]
    return BATCH_SIZE * (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .pt file to fine-tune, or a model name such as yolo26n, to train from scratch")
    parser.add_argument("data", type=Path, help="a data.yaml in a writable directory")
    parser.add_argument("out", type=Path, help="the output directory, for model.onnx and training.json")
    parser.add_argument("--size", type=int, nargs=2, required=True, metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--minutes", type=float, required=True, help="the training time")
    arguments = parser.parse_args()
    data_path, output_directory = arguments.data.resolve(), arguments.out.resolve()
    output_directory.mkdir(parents=True, exist_ok=True)
    is_pretrained = arguments.model.endswith(".pt")
    source = Path(arguments.model).resolve() if is_pretrained else f"{arguments.model}.yaml"
    thread_count = len(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = str(thread_count)
    import torch  # after OMP_NUM_THREADS, which it reads on import

    with tempfile.TemporaryDirectory() as directory:
        ultralytics = import_ultralytics(directory)
        os.chdir(directory)
        step_end_times: list[float] = []
        model = ultralytics.YOLO(source)
        model.add_callback("on_train_start", lambda trainer: torch.set_num_threads(thread_count))
        model.add_callback("on_train_batch_end", lambda trainer: step_end_times.append(time.monotonic()))
        model.train(
            data=data_path,
            imgsz=max(arguments.size),
            time=arguments.minutes / 60,
            batch=BATCH_SIZE,
            nbs=BATCH_SIZE,
            cache="ram",
            pretrained=is_pretrained,
            device="cpu",
            val=False,
            plots=False,
            project=directory,
        )
        onnx_path = model.export(format="onnx", imgsz=arguments.size, simplify=False)
        statistics = {
            "version": ultralytics.__version__,
            "image_count": BATCH_SIZE * len(step_end_times),
            "images_per_second": compute_throughput(step_end_times),
        }
        (output_directory / "training.json").write_text(json.dumps(statistics))
        shutil.move(onnx_path, output_directory / "model.onnx")  # last, because it marks the directory as complete


if __name__ == "__main__":
    main()
