"""Interrupting, resuming, extending and reproducing a run."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import archsearch
from archsearch import InputError
from archsearch.search.study import Study
from archsearch.storage.run_directory import RunDirectory
from archsearch.storage.trial_table import read_trials
from archsearch.workflow.export.bundle_exporter import BundleExporter

from commands import has_finished


@pytest.mark.slow
def test_a_run_resumes_after_being_killed_at_three_random_times():
    script = Path(__file__).parents[2] / "scripts/kill_and_resume.py"
    result = subprocess.run([sys.executable, script, "--kills", "3"], capture_output=True, text=True)
    assert has_finished(result) and result.stdout.count("resumed") == 3, result.stdout + result.stderr


@pytest.mark.slow
def test_a_seed_with_steps_and_trials_reproduces_a_run_in_another_process_without_ray(tiny_recipe, shell, tmp_path):
    arguments = ["run", tiny_recipe, "--out", tmp_path / "subprocess", "--set=steps=30", "--set=trials=8"]
    import_log = shell(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported_modules = {line.split()[-1] for line in import_log.splitlines()}
    assert "optuna" in imported_modules and "ray" not in imported_modules
    for seed in (0, 1):
        archsearch.run(tiny_recipe, out=tmp_path / f"seed{seed}", seed=seed, steps=30, trials=8)
    names = ("subprocess", "seed0", "seed1")
    trials = {name: read_trials(tmp_path / name) for name in names}
    models = {name: (tmp_path / name / "models/best/model.onnx").read_bytes() for name in names}
    assert trials["subprocess"] == trials["seed0"] != trials["seed1"]
    assert models["subprocess"] == models["seed0"] != models["seed1"]
    assert len(trials["seed0"]) == pytest.approx(8, abs=3)


@pytest.mark.slow
@pytest.mark.parametrize(("second_score", "expected_score"), [(0.25, 0.5), (0.75, 0.75)])
def test_a_longer_time_extends_a_run_and_archives_its_results(
    tiny_recipe, tmp_path, monkeypatch, second_score, expected_score
):
    """Seconds of training can give mAP 0 in both runs, so each exported model is assigned a fixed score."""
    export_bundle, assigned_score = BundleExporter.export_bundle, 0.5

    def export_with_assigned_score(self, detector, state, output):
        card = export_bundle(self, detector, state, output)
        card = card.model_copy(update={"val": card.val.model_copy(update={"map50_95": assigned_score})})
        (output.directory / "model.json").write_text(card.model_dump_json(), "utf-8")
        return card

    monkeypatch.setattr(BundleExporter, "export_bundle", export_with_assigned_score)
    first = archsearch.run(tiny_recipe, out=tmp_path, time="4s")
    first_files = {name: (tmp_path / name).read_bytes() for name in ("summary.json", "models/best/model.onnx")}
    first_rows, assigned_score, longer_time = read_trials(tmp_path), second_score, f"{2 * first.seconds + 3}s"
    second = archsearch.run(tiny_recipe, out=tmp_path, time=longer_time)
    assert {name: (tmp_path / "earlier/1" / name).read_bytes() for name in first_files} == first_files
    assert [row.map50 for row in read_trials(tmp_path)[: len(first_rows)]] == [row.map50 for row in first_rows]
    assert second.trials > first.trials and second.seconds > first.seconds
    assert second.models["best"].val.map50_95 == expected_score
    if second_score < expected_score:
        assert (tmp_path / "models/best/model.onnx").read_bytes() == first_files["models/best/model.onnx"]
    assert archsearch.run(tiny_recipe, out=tmp_path, time=longer_time) == second
    with pytest.raises(InputError, match=f"time was {longer_time}, and is now 4s"):
        archsearch.run(tiny_recipe, out=tmp_path, time="4s")


def test_a_run_resumes_after_repeated_disk_full_errors(tiny_recipe, tmp_path, monkeypatch):
    fsync, remaining_writes, error_count = os.fsync, 0, 0

    def fsync_until_full(descriptor):
        nonlocal remaining_writes
        if (remaining_writes := remaining_writes - 1) < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync_until_full)
    while not (tmp_path / "summary.json").exists():
        remaining_writes = 1 + 3 * error_count
        try:
            archsearch.run(tiny_recipe, out=tmp_path, steps=6, trials=3)
        except OSError as error:
            assert "No space left" in str(error) and error.filename
            assert not list(tmp_path.rglob("*.partial"))
            error_count += 1
            for path in tmp_path.rglob("*.json"):
                json.loads(path.read_text())
    assert error_count >= 5
    assert archsearch.load(tmp_path / "models/best").classes
    trials = Study(tmp_path / "study.db").trials
    assert len({(trial.round, trial.architecture) for trial in trials}) == len(trials)


@pytest.mark.slow
def test_a_second_process_cannot_open_a_locked_run(tiny_recipe, shell, tmp_path):
    with RunDirectory(tmp_path).lock():
        result = shell("run", tiny_recipe, "--out", tmp_path)
    assert (result.returncode, "another process is running it" in result.stderr) == (2, True)
