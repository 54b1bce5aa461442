"""Train on a quarter of a YOLO dataset's labels, with or without its other training images as unlabeled data."""

import argparse
import shutil
import tempfile
from pathlib import Path

import archsearch
from archsearch.data.loader import load_dataset


def write_quarter(data: Path, directory: Path) -> None:
    """Copy `data` to `labeled/`, and move three of every four training images to `unlabeled/`."""
    shutil.copytree(data, directory / "labeled", copy_function=shutil.copyfile)
    (directory / "unlabeled").mkdir()
    for index, record in enumerate(load_dataset(directory / "labeled").get_split("train")):
        if index % 4:
            image = Path(record.path)
            image.rename(directory / "unlabeled" / image.name)
            (image.parents[1] / "labels" / image.with_suffix(".txt").name).unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("variants", nargs="+", choices=["with", "without"])
    parser.add_argument("--time", default="20m", help="of each training")
    parser.add_argument("--size", default="384x288")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_quarter(arguments.data, directory := Path(name))
        for variant in arguments.variants:
            card = archsearch.train(
                "tapered",
                data=directory / "labeled",
                unlabeled=[directory / "unlabeled"] * (variant == "with"),
                out=directory / variant,
                time=arguments.time,
                size=arguments.size,
                seed=arguments.seed,
            )
            print(
                f"{variant}: val {card.val.overall_score}; {card.training_pictures:,} samples; teacher {card.teacher}"
            )


if __name__ == "__main__":
    main()
