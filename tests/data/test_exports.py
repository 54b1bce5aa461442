"""The layouts that labeling tools export, and those of the papers' datasets."""

import json

import pytest

from archsearch import check_data
from archsearch.data.loader import load_dataset, read_datasets
from archsearch.schemas.dataset import ClassEdits

from formats import (
    CLASS_NAMES,
    SAMPLES,
    build_coco_document,
    count_problems,
    format_voc_annotation,
    format_yolo_labels,
    group_by_split,
    read_samples,
    write_file,
    write_image,
    write_voc,
)

UNSPLIT_SAMPLES = [sample._replace(split="") for sample in SAMPLES]
SPLIT_DIRECTORIES = {"train": "train", "val": "valid", "test": "test"}


def write_roboflow_yolo(root):
    for sample in SAMPLES:
        write_image(root / SPLIT_DIRECTORIES[sample.split] / "images" / f"{sample.name}.jpg", sample)
        write_file(
            root / SPLIT_DIRECTORIES[sample.split] / "labels" / f"{sample.name}.txt", format_yolo_labels(sample).strip()
        )
    splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    write_file(root / "data.yaml", f"{splits}\nnc: 2\nnames: {CLASS_NAMES}\n\nroboflow:\n  version: 2\n")
    write_file(root / "README.roboflow.txt", "The dataset includes 4 images.")


def write_roboflow_darknet(root):
    for sample in SAMPLES:
        write_image(root / SPLIT_DIRECTORIES[sample.split] / f"{sample.name}.jpg", sample)
        write_file(root / SPLIT_DIRECTORIES[sample.split] / f"{sample.name}.txt", format_yolo_labels(sample))
        write_file(root / SPLIT_DIRECTORIES[sample.split] / "_darknet.labels", "\n".join(CLASS_NAMES))


def write_roboflow_coco(root):
    for split, samples in group_by_split(SAMPLES).items():
        document = build_coco_document(samples, ["creatures", *CLASS_NAMES], first_id=0)
        for category in document["categories"]:
            category["supercategory"] = "creatures" if category["id"] else "none"
        write_file(root / SPLIT_DIRECTORIES[split] / "_annotations.coco.json", json.dumps(document))
        for sample in samples:
            write_image(root / SPLIT_DIRECTORIES[split] / f"{sample.name}.jpg", sample)


def write_roboflow_voc(root):
    for sample in SAMPLES:
        write_image(root / SPLIT_DIRECTORIES[sample.split] / f"{sample.name}.jpg", sample)
        write_file(root / SPLIT_DIRECTORIES[sample.split] / f"{sample.name}.xml", format_voc_annotation(sample))


def write_cvat_yolo(root):
    for split, samples in group_by_split(SAMPLES).items():
        directory = f"obj_{SPLIT_DIRECTORIES[split]}_data"
        write_file(
            root / f"{SPLIT_DIRECTORIES[split]}.txt",
            "".join(f"data/{directory}/{sample.name}.jpg\n" for sample in samples),
        )
        for sample in samples:
            write_image(root / directory / f"{sample.name}.jpg", sample)
            write_file(root / directory / f"{sample.name}.txt", format_yolo_labels(sample))
    write_file(root / "obj.names", "\n".join(CLASS_NAMES))
    write_file(root / "obj.data", "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n")


def write_cvat_ultralytics(root):
    subsets = {"train": "Train", "val": "Validation", "test": "Test"}
    for split, samples in group_by_split(SAMPLES).items():
        subset = subsets[split]
        write_file(root / f"{subset}.txt", "".join(f"data/images/{subset}/{sample.name}.jpg\n" for sample in samples))
        for sample in samples:
            write_image(root / "images" / subset / f"{sample.name}.jpg", sample)
            write_file(root / "labels" / subset / f"{sample.name}.txt", format_yolo_labels(sample))
    lists = "".join(f"{subset}: {subset}.txt\n" for subset in subsets.values())
    write_file(root / "data.yaml", f"{lists}names:\n  0: fish\n  1: urchin\npath: .\n")


def write_cvat_coco(root):
    for split, samples in group_by_split(SAMPLES).items():
        write_file(root / "annotations" / f"instances_{split.title()}.json", json.dumps(build_coco_document(samples)))
        for sample in samples:
            write_image(root / "images" / split.title() / f"{sample.name}.jpg", sample)


def write_cvat_voc(root):
    write_voc(root)
    write_file(root / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\nfish:128,0,0::\n")
    write_file(root / "ImageSets/Main/fish_train.txt", "a 1\nb -1\n")


def write_label_studio_yolo(root):
    for sample in SAMPLES:
        write_image(root / "images" / f"{sample.name}.jpg", sample)
        write_file(root / "labels" / f"{sample.name}.txt", format_yolo_labels(sample))
    write_file(root / "classes.txt", "\n".join(CLASS_NAMES))
    write_file(
        root / "notes.json", json.dumps({"categories": [{"id": 0, "name": "fish"}, {"id": 1, "name": "urchin"}]})
    )


def write_label_studio_coco(root):
    write_file(
        root / "result.json", json.dumps(build_coco_document(SAMPLES, first_id=0, prefix="..\\..\\media\\upload\\3\\"))
    )
    for sample in SAMPLES:
        write_image(root / "images" / f"{sample.name}.jpg", sample)


def write_labelimg_yolo(root):
    for sample in SAMPLES:
        write_image(root / f"{sample.name}.jpg", sample)
        write_file(root / f"{sample.name}.txt", format_yolo_labels(sample))
    write_file(root / "classes.txt", "\n".join(CLASS_NAMES))


def write_labelimg_voc(root):
    for sample in SAMPLES:
        write_image(root / "dive" / f"{sample.name}.jpg", sample)
        write_file(
            root / "boxes" / f"{sample.name}.xml",
            format_voc_annotation(sample).replace(f">{sample.name}.jpg", ">IMG_0001.jpg"),
        )


def write_fiftyone_yolo(root):
    for sample in SAMPLES:
        write_image(root / "images" / sample.split / f"{sample.name}.jpg", sample)
        write_file(
            root / "labels" / sample.split / f"{sample.name}.txt", format_yolo_labels(sample).replace("\n", " 0.93\n")
        )
    splits = "".join(f"{split}: ./images/{split}/\n" for split in SPLIT_DIRECTORIES)
    write_file(root / "dataset.yaml", f"names:\n  0: fish\n  1: urchin\npath: /home/someone/export\n{splits}")


def write_fiftyone_coco(root):
    for split, samples in group_by_split(SAMPLES).items():
        directory = root / split.replace("val", "validation")
        write_file(directory / "labels.json", json.dumps(build_coco_document(samples)))
        for sample in samples:
            write_image(directory / "data" / f"{sample.name}.jpg", sample)


def write_urpc(root):
    for sample in SAMPLES:
        write_image(root / "image" / f"{sample.name}.jpg", sample)
        text = format_voc_annotation(sample, has_size=False).replace("filename>", "frame>")
        write_file(root / "box" / f"{sample.name}.xml", text)


def write_duo(root):
    for split, samples in group_by_split(SAMPLES).items():
        write_file(root / "annotations" / f"instances_{split}.json", json.dumps(build_coco_document(samples)))
        for sample in samples:
            write_image(root / "images" / split / f"{sample.name}.jpg", sample)


def write_brackish_yolo(root):
    for split, samples in group_by_split(SAMPLES).items():
        write_file(
            root / f"{SPLIT_DIRECTORIES[split]}.txt",
            "".join(f"D:\\brackish\\frames\\{sample.name}.png\r\n" for sample in samples),
        )
        for sample in samples:
            write_image(root / "frames" / f"{sample.name}.png", sample)
            write_file(root / "annotations" / "annotations_YOLO" / f"{sample.name}.txt", format_yolo_labels(sample))
    write_file(root / "scripts" / "Brackish.names", "\n".join(CLASS_NAMES))


def write_brackish_coco(root):
    for split, samples in group_by_split(SAMPLES).items():
        file = root / "annotations" / "annotations_COCO" / f"{SPLIT_DIRECTORIES[split]}_groundtruth.json"
        write_file(file, json.dumps(build_coco_document(samples)))
        for sample in samples:
            write_image(root / "frames" / f"{sample.name}.jpg", sample)


def write_voc_2007_and_2012(root):
    for release, samples in (("VOC2007", SAMPLES[1::2]), ("VOC2012", SAMPLES[::2])):
        directory = write_voc(root / "VOCdevkit" / release, samples)
        write_file(
            directory / "ImageSets/Main/trainval.txt",
            "".join(f"{sample.name}\n" for sample in samples if sample.split != "test"),
        )
        write_file(directory / "ImageSets/Layout/test.txt", f"{samples[0].name} 1\n")
        write_image(directory / "SegmentationClass" / f"{samples[0].name}.png", samples[0])


SPLIT_LAYOUTS = [
    *(write_roboflow_yolo, write_roboflow_darknet, write_roboflow_coco, write_roboflow_voc),
    *(
        write_cvat_yolo,
        write_cvat_ultralytics,
        write_cvat_coco,
        write_cvat_voc,
        write_fiftyone_yolo,
        write_fiftyone_coco,
    ),
    *(write_duo, write_brackish_yolo, write_brackish_coco, write_voc_2007_and_2012),
]
UNSPLIT_LAYOUTS = [
    write_label_studio_yolo,
    write_label_studio_coco,
    write_labelimg_yolo,
    write_labelimg_voc,
    write_urpc,
]


@pytest.mark.parametrize("write_layout", SPLIT_LAYOUTS + UNSPLIT_LAYOUTS)
def test_an_exported_layout_is_read_without_changes(tmp_path, write_layout):
    write_layout(tmp_path)
    assert read_samples(tmp_path) == (SAMPLES if write_layout in SPLIT_LAYOUTS else UNSPLIT_SAMPLES)
    assert load_dataset(tmp_path).classes == tuple(CLASS_NAMES)


@pytest.mark.parametrize(
    ("write_layout", "file", "expected"),
    [
        (write_roboflow_yolo, "data.yaml", SAMPLES),
        (write_cvat_ultralytics, "data.yaml", SAMPLES),
        (write_label_studio_coco, "result.json", UNSPLIT_SAMPLES),
        (write_duo, "annotations/instances_train.json", SAMPLES[:2]),
        (write_brackish_coco, "annotations/annotations_COCO/train_groundtruth.json", SAMPLES[:2]),
    ],
)
def test_the_path_may_be_a_file(tmp_path, write_layout, file, expected):
    write_layout(tmp_path)
    assert read_samples(tmp_path / file) == expected


def test_a_recipe_drops_and_merges_classes(tmp_path):
    extended_sample = SAMPLES[0]._replace(boxes=[*SAMPLES[0].boxes, ("waterweeds", 1, 1, 9, 9)])
    write_voc(tmp_path, [extended_sample, *SAMPLES[1:]])
    dataset = load_dataset(tmp_path, ClassEdits(rename={"fish": "animal", "urchin": "animal"}, drop=("waterweeds",)))
    assert dataset.classes == ("animal",)
    assert [image.labels.tolist() for image in dataset.images] == [[0, 0], [], [0], [0]]
    assert count_problems(dataset) == {"boxes of dropped classes, left out": 1}


@pytest.mark.parametrize(
    ("name", "image_count", "box_count"), [("aquarium", 638, 4817), ("ruie", 299, 1361), ("bccd", 364, 4888)]
)
def test_every_box_of_a_public_dataset_is_used_or_counted(public_data, name, image_count, box_count):
    result = check_data(public_data / name)
    excluded_count = sum(
        problem.count for problem in result.problems if "box" in problem.what and problem.what.endswith("left out")
    )
    omitted_paths = dict(load_dataset(public_data / name).omitted_files)
    omitted = [image for image in read_datasets(public_data / name)[0].images if image.path in omitted_paths]
    excluded_count += sum(len(image.boxes) for image in omitted)
    assert (result.images + len(omitted), result.boxes + excluded_count) == (image_count, box_count)
    assert count_problems(result).get("images without labels, left out", 0) == (name == "ruie")
