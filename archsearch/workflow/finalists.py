"""Fine-tuning each finalist's best trial, with the winner as the teacher of the others."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import exp
from pathlib import Path

from archsearch.errors import InputError
from archsearch.execution.factory import batch_jobs
from archsearch.inference.model import CARD_FILE
from archsearch.latency.verifier import LatencyVerifier
from archsearch.schemas.results import ModelCard, Summary
from archsearch.schemas.trial import Trial
from archsearch.search.input_size import InputSizeSolver, list_size_candidates, resize_trial
from archsearch.search.ranking import TrialRanking
from archsearch.search.study import Study
from archsearch.space.architecture import Architecture
from archsearch.storage.results import get_report_data_path, read_summary
from archsearch.training.context import FINAL_CALIBRATION_BATCHES, TRIAL_CALIBRATION_BATCHES
from archsearch.utils.documents import compute_fingerprint, read_json_model
from archsearch.utils.filesystem import create_directory_atomically, remove_path, write_file
from archsearch.workflow.export.bundle_exporter import BundleOutput
from archsearch.workflow.fine_tuning import FineTuner, FineTuningRequest, initialize_from_trial
from archsearch.workflow.search.seeds import SearchSeeds
from archsearch.workflow.search.speed import estimate_calibration_seconds
from archsearch.workflow.search.stage_weights import get_finalist_weights
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.time_budget import Stage, StageAllocation, TimeBudget

# A run that is extended by a smaller factor keeps its finalists: a new architecture would not reach their accuracy.
_MIN_EXTENSION_TO_RESELECT = 3
_MAX_OVERHEAD_SCALE = 3  # of measured to estimated; after an interruption, the measured includes repeated training


def get_stage_title(name: str) -> str:
    return f"Fine-tune and export {name}"


@dataclass(frozen=True)
class _FinalistModel:
    """A trial, and the paths of its results once it is fine-tuned."""

    trial: Trial
    bundle: Path
    report_data_path: Path

    def read_card(self) -> ModelCard:
        return read_json_model(ModelCard, self.bundle / CARD_FILE)


class FinalistTraining:
    def __init__(
        self,
        supernets: SupernetStore,
        seeds: SearchSeeds,
        fine_tuner: FineTuner,
        verifier: LatencyVerifier,
        study: Study,
        run_seconds: float,
        shares: Mapping[str, float],
    ) -> None:
        self._supernets, self._fine_tuner, self._verifier = supernets, fine_tuner, verifier
        self._seeds = seeds
        self._candidates, self._run_directory = supernets.candidates, supernets.run_directory
        self._names = self._candidates.finalist_names
        self._weights = get_finalist_weights(self._names, shares, self._run_directory.state.plan_version)
        previous_path = self._run_directory.previous_results
        previous = read_summary(previous_path) if previous_path else None
        self._previous_models = _list_models(previous, study.trials, self._candidates.solver) if previous else {}
        self.keeps_finalists = previous is not None and run_seconds < _MIN_EXTENSION_TO_RESELECT * previous.seconds

    def list_stages(self, typical_architecture: Architecture) -> list[Stage]:
        return [self._plan_stage(name, typical_architecture) for name in self._names]

    def _plan_stage(self, name: str, architecture: Architecture, overhead_scale: float = 1) -> Stage:
        if not self._run_directory.state.speed:  # a run that is limited by steps reserves no time
            return Stage(get_stage_title(name), self._weights[name])
        seconds = (
            self._fine_tuner.executor.startup_seconds
            + estimate_calibration_seconds(self._supernets, TRIAL_CALIBRATION_BATCHES + FINAL_CALIBRATION_BATCHES)
            + self._fine_tuner.exporter.estimate_seconds(architecture)
        )
        return Stage(get_stage_title(name), self._weights[name], overhead_seconds=overhead_scale * seconds)

    def select_trials(self, trials: Sequence[Trial]) -> dict[str, Trial]:
        """Return each finalist's trial, the winner's first. A finalist without one is left out, with a note."""
        selected, notes = {name: self._select_trial(name, trials) for name in self._names}, self._verifier.notes
        for name in (name for name, trial in selected.items() if trial is None):
            notes.append(f"{name} is left out: none of its trials was scored and runs within the budget.")
        if not any(selected.values()):
            raise InputError(f"{' '.join(notes[-2:])} Measure the device with `archsearch profile`")
        return {name: trial for name, trial in selected.items() if trial}

    def train_finalists(self, selected: Mapping[str, Trial], time_budget: TimeBudget) -> dict[str, ModelCard]:
        """Run the pending stages, write `models/NAME` for each finalist, and return their cards."""
        models: dict[str, _FinalistModel] = {}
        for name in self._names:
            trial = selected.get(name)
            if trial is None or any(trial.architecture == model.trial.architecture for model in models.values()):
                time_budget.skip_stage(get_stage_title(name))
            else:
                bundle = self._run_directory.scratch_directory / f"model-{compute_fingerprint(trial.architecture)}"
                models[name] = _FinalistModel(trial, bundle, bundle.with_suffix(".json"))
                time_budget.update_stage(self._plan_stage(name, trial.architecture))
        winner, *others = models
        for names, teacher_bundle in (([winner], None), (others, models[winner].bundle)):
            pending = [name for name in names if time_budget.is_pending(get_stage_title(name))]
            for parallel_names in batch_jobs(pending, self._fine_tuner.executor):
                fine_tune = partial(
                    self._fine_tune_models, {name: models[name] for name in parallel_names}, teacher_bundle
                )
                time_budget.run_stages(list(map(get_stage_title, parallel_names)), fine_tune)
                if self._run_directory.state.speed:
                    self._correct_overheads(parallel_names, models, time_budget)
        finished = [*models.values(), *self._previous_models.values()]
        return {name: self._publish_best(name, finished) for name in self._candidates.finalists if name in selected}

    def _correct_overheads(
        self, finished_names: Sequence[str], models: Mapping[str, _FinalistModel], time_budget: TimeBudget
    ) -> None:
        """Scale the overheads of the pending stages by the ratio of actual to estimated overhead of the last."""
        stages = [self._plan_stage(name, models[name].trial.architecture) for name in finished_names]
        actual_seconds = time_budget.elapsed_seconds - self._run_directory.state.slots[stages[0].title][1]
        scale = min(_MAX_OVERHEAD_SCALE, max(0, actual_seconds) / sum(stage.overhead_seconds for stage in stages))
        for name, model in models.items():
            time_budget.update_stage(self._plan_stage(name, model.trial.architecture, scale))

    def _select_trial(self, name: str, trials: Sequence[Trial]) -> Trial | None:
        if self.keeps_finalists and name in self._previous_models:
            return self._previous_models[name].trial
        ranked, state = (
            self._candidates.rank_trials(trials, self._candidates.finalists[name]),
            self._run_directory.state,
        )
        scores = [trial.score.map50_95 for trial in ranked]
        if state.plan_version > 1:
            ranking = TrialRanking(self._supernets.prior, trials, self._seeds.preferred_architectures)
            estimates = ranking.estimate_scores(ranked)
            ranked = ranking.rank_trials(ranked, state.current_rungs if name == self._names[0] else ())
            scores = [exp(estimates[trial.number]) for trial in ranked]
        candidates = list_size_candidates(ranked, scores, self._candidates.solver)
        return self._verifier.select_first_within_budget(name, candidates)

    def _create_request(
        self, name: str, model: _FinalistModel, teacher_bundle: Path | None, allocation: StageAllocation
    ) -> FineTuningRequest:
        trial, directory, measured_ms = model.trial, self._run_directory, self._verifier.measure_latency(model.trial)
        measured_on = directory.state.measured_on if measured_ms else None
        supernets = self._supernets
        # Another finalist starts from the winner's layers, which have trained for longer than any rung.
        weights = (
            supernets.find_finished_bundle(trial.architecture)
            if teacher_bundle
            else supernets.find_trained_weights(trial)
        )
        request = initialize_from_trial(
            supernets,
            trial.architecture,
            trial.round,
            BundleOutput(model.bundle, model.report_data_path, trial.number, measured_ms, measured_on),
            trained_weights=weights,
            donors=[*filter(None, [teacher_bundle]), *supernets.finished_bundles],
            teacher_bundle=teacher_bundle,
        )
        checkpoint_path, offset = (
            model.bundle.with_suffix(".safetensors"),
            trial.round + 1 + 1000 * directory.state.extensions,
        )
        extension = directory.state.extensions
        request = replace(request, name=f"{name} extension {extension}" if extension else name)
        return request.schedule_training(checkpoint_path, allocation.seconds, allocation.count, seed_offset=offset)

    def _fine_tune_models(
        self, models: Mapping[str, _FinalistModel], teacher_bundle: Path | None, allocation: StageAllocation
    ) -> str:
        requests = [
            self._create_request(name, m, teacher_bundle, allocation)
            for name, m in models.items()
            if not m.bundle.exists()
        ]
        self._fine_tuner.run_requests(requests, allocation.on_progress, allocation.on_metrics)
        return "; ".join(
            f"trial {m.trial.number}: validation mAP50 {100 * m.read_card().val.map50:.1f}" for m in models.values()
        )

    def _publish_best(self, name: str, finished: list[_FinalistModel]) -> ModelCard:
        """Fine-tuning can change the ranking, so `name` gets the most accurate model that meets its constraints."""
        eligible = [m for m in finished if m.trial.architecture.satisfies(self._candidates.finalists[name])]
        model = max(eligible, key=lambda model: model.read_card().val.map50_95)
        remove_path(bundle := self._run_directory.model_directory / name)  # `earlier/` or the scratch directory has it
        with create_directory_atomically(bundle) as partial_bundle:
            shutil.copytree(model.bundle, partial_bundle, copy_function=shutil.copy, dirs_exist_ok=True)
        remove_path(report_data_path := get_report_data_path(self._run_directory.path, name))
        if model.report_data_path.exists():
            write_file(report_data_path, model.report_data_path.read_bytes())
        return model.read_card()


def _list_models(summary: Summary, trials: Sequence[Trial], solver: InputSizeSolver) -> dict[str, _FinalistModel]:
    by_number: dict[int | None, Trial] = {trial.number: trial for trial in trials}
    return {
        name: _FinalistModel(
            resize_trial(by_number[card.trial], card.size, solver),
            summary.folder / "models" / name,
            get_report_data_path(summary.folder, name),
        )
        for name, card in summary.models.items()
    }
