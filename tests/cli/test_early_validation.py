"""Invalid arguments are refused before torch, which takes seconds, is imported."""

import json
import subprocess
import sys

TRAIN = "train plain --data data --out out"
EXPECTED_MESSAGES = {
    "run missing.yaml": "missing.yaml",
    "run recipe.yaml --budget 33": "needs a unit",
    "run recipe.yaml --data missing": "no such file or directory",
    "run recipe.yaml --out data": "not an empty directory",
    "run recipe.yaml --out run --seed 5": "seed was 0",
    "run recipe.yaml --profile missing": "missing",
    "run recipe.yaml --set space=missing": "missing",
    "run recipe.yaml --set pretrained=true --set weights=missing": "is not a directory",
    "run recipe.yaml --device gpu": "should be cpu, cuda, cuda:N or mps",
    "run recipe.yaml --device cpu --ray local": "omit --device or --ray",
    "run recipe.yaml --ray nonsense": "HOST:PORT",
    "run recipe.yaml --from data": "is not a bundle",
    "run recipe.yaml --from interrupted": "has not finished",
    "run ulo --from run": "does not search",
    "retarget run --budget 20 --out out": "needs a unit",
    "retarget run --profile missing --out out": "missing",
    "retarget run --budget 20ms --out data": "not an empty directory",
    "retarget interrupted --budget 20ms --out out": "not the directory of a finished run",
    "export run --trial 0 --under 5ms --out out": "give one of",
    "export run --runtime ncnn --precision int8 --out out": "has no int8",
    "export run --trial 0 --out data": "not an empty directory",
    "export run --trial 0 --profile v100 --runtime ncnn --out out": "predicts for",
    "export run --trial 0 --data missing --out out": "no such file or directory",
    "ablate run --time 5": "needs a unit",
    "ablate missing": "not the directory of a finished run",
    f"{TRAIN} --lr 0": "lr: ",
    f"{TRAIN} --lr nan": "lr: ",
    f"{TRAIN} --batch 0": "batch: ",
    f"{TRAIN} --device cuda:x": "device: ",
    f"{TRAIN} --preset missing": "preset: ",
    f"{TRAIN} --weights missing": "is not a directory",
    f"{TRAIN} --data missing": "no such file or directory",
    "train plain --data data --out data": "not an empty directory",
    "train missing.yaml --data data --out out": "missing.yaml",
    "inspect missing.yaml": "missing.yaml",
    "inspect plain --size 100": "multiple of 32",
    "sample underwater --out data": "not an empty directory",
    "profile --runtime unknown --out out.yaml": "runtime: ",
    "profile --runtime torch --out recipe.yaml": "exists already",
}
# These commands import the dataset readers, which import scipy.
EXPECTED_DATA_MESSAGES = {
    f"{TRAIN} --drop missing": '"missing" is not in',
    "train plain --data data/images --out out": "no labels",
    "run recipe.yaml --set classes.drop=[missing]": '"missing" is not in',
    "run recipe.yaml --data data --data run/supernets": "no labels",
    "run recipe.yaml --teacher missing": "should be auto, none",
    f"{TRAIN} --unlabeled missing.mp4": "no such file or directory",
    "report run/models/best": "is a bundle, not a run",
}
SCRIPT = """
import contextlib, io, json, sys
from archsearch.cli import main
results = {}
for command in sys.argv[1:]:
    sys.argv = ["archsearch", *command.split()]
    with contextlib.redirect_stderr(io.StringIO()) as stderr:
        try:
            main()
        except SystemExit as error:
            results[command] = [error.code, stderr.getvalue(), sorted({"torch", "scipy", "ray"} & set(sys.modules))]
print(json.dumps(results))
"""


def test_invalid_arguments_are_refused_without_importing_torch_or_writing_files(copy_stored):
    paths = sorted((project := copy_stored("0.3.0")).rglob("*"))
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, *EXPECTED_MESSAGES, *EXPECTED_DATA_MESSAGES], cwd=project
    )
    results = json.loads(output)
    for command, expected_message in (EXPECTED_MESSAGES | EXPECTED_DATA_MESSAGES).items():
        exit_status, stderr, slow_modules = results[command]
        expected_modules = ["scipy"] if command in EXPECTED_DATA_MESSAGES else []
        assert (exit_status, len(stderr.splitlines()), slow_modules) == (2, 1, expected_modules), command
        assert expected_message in stderr, command
    assert sorted(project.rglob("*")) == paths
