"""Dividing a run's time, and the weights that finalists start from."""

import re
import time

import pytest
import torch

import archsearch
from archsearch.models.detector import Detector
from archsearch.schemas.run_state import RunState
from archsearch.space.architecture import Architecture
from archsearch.storage.run_directory import RunDirectory
from archsearch.workflow.search.stage_weights import get_finalist_weights
from archsearch.workflow.supernets import copy_neck_and_head
from archsearch.workflow.time_budget import RunLimits, Stage, TimeBudget


def create_time_budget(path, stages, limits):
    directory = RunDirectory(path)
    directory.state = RunState(fingerprints={}, pretrained=())
    return TimeBudget(stages, limits, time.monotonic(), directory, archsearch.Watcher())


def test_overheads_are_reserved_even_if_they_are_most_of_the_time(tmp_path):
    stages = [Stage("first", 3, overhead_seconds=40), Stage("second", 1, overhead_seconds=37)]
    time_budget = create_time_budget(tmp_path, stages, RunLimits(100))
    assert time_budget.allocate_seconds() == pytest.approx({"first": 15, "second": 5}, abs=0.5)  # 3 s for the report
    assert time_budget.estimate_run_seconds("first", 30, []) == pytest.approx(120, abs=0.5)


def test_the_steps_of_a_removed_stage_go_to_the_others(tmp_path):
    time_budget = create_time_budget(tmp_path, [Stage("first", 1), Stage("second", 3)], RunLimits(1, 100, 1))
    time_budget.remove_stage("first")
    assert time_budget.allocate_count("second") == 100


@pytest.mark.parametrize(
    ("shares", "expected"), [({}, [0.7, 0.15, 0.15]), ({"a": 1, "b": 1, "c": 2}, [0.25, 0.25, 0.5])]
)
def test_shares_divide_the_finalists_time_and_leave_its_total_unchanged(shares, expected):
    weights = get_finalist_weights(["a", "b", "c"], shares, 2)
    assert list(weights.values()) == pytest.approx([66 * fraction for fraction in expected])


def test_another_family_gets_the_neck_and_head_but_no_layer_that_reads_the_backbone():
    def create_detector(family, activation):
        stages = [{"depth": 1, "width": 16}] * 3
        backbone, neck, head = {"family": family, "stages": stages}, {"width": 16, "spp": True}, {"levels": [8]}
        return Detector(Architecture(size=64, activation=activation, backbone=backbone, neck=neck, head=head), 3)

    source, target = create_detector("mobilenet_v2", "relu6"), create_detector("ghost", "mish")
    for parameter in source.parameters():
        torch.nn.init.constant_(parameter, 7)
    copy_neck_and_head(source, target)
    copied = {name.split(".")[0] for name, parameter in target.named_parameters() if (parameter == 7).all()}
    assert copied == {"spp8", "head8_0_dense3", "predict8"}


@pytest.mark.slow
def test_a_short_run_says_at_the_start_what_time_it_needs_and_skips_halving(tiny_recipe, tmp_path):
    class RecordingWatcher(archsearch.Watcher):
        def note(self, text):
            events.append(text)

        def begin(self, title, seconds):
            events.append(title)

    events = []
    summary = archsearch.run(tiny_recipe, out=tmp_path, time="2s", watcher=RecordingWatcher())
    assert re.match(r"2s is too short for a usable model: .* needs --time \d+m or more", events[0])
    assert not summary.rungs and any(note.startswith("Successive halving was skipped") for note in summary.notes)
    assert list(summary.models) == ["best", "other"]
