"""A finished run, opened for `retarget`, `export`, `ablate` or `report`."""

from dataclasses import dataclass
from pathlib import Path

from archsearch.data.loader import DataPaths
from archsearch.errors import InputError
from archsearch.execution.factory import create_local_executor
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.device import select_device
from archsearch.schemas.deployment import Deployment
from archsearch.schemas.profile import Profile
from archsearch.schemas.results import Summary
from archsearch.search.candidates import SearchCandidates
from archsearch.search.study import Study
from archsearch.storage.run_directory import RunDirectory
from archsearch.training.context import TrainingContext
from archsearch.workflow.export.bundle_exporter import BundleExporter
from archsearch.workflow.fine_tuning import FineTuner
from archsearch.workflow.inputs import RunInputs, load_inputs
from archsearch.workflow.supernets import SupernetStore


@dataclass(frozen=True)
class FinishedRun:
    directory: RunDirectory
    summary: Summary
    inputs: RunInputs
    predictor: LatencyPredictor
    candidates: SearchCandidates
    context: TrainingContext
    supernets: SupernetStore
    study: Study

    def create_fine_tuner(self, deployment: Deployment | None = None, profile: Profile | None = None) -> FineTuner:
        exporter = BundleExporter(
            self.context,
            LatencyPredictor(profile, len(self.inputs.dataset.classes)) if profile else self.predictor,
            self.inputs.recipe.classes,
            self.summary.demo,
            self.inputs.recipe.data_paths,
            self.inputs.inherited_splits,
            deployment=deployment,
        )
        return FineTuner(self.context, create_local_executor(self.context), exporter)


def open_finished_run(path: str | Path, data: DataPaths | None = None, device: str | None = None) -> FinishedRun:
    """Load the inputs that the run started with. data: where its images are now, if they have moved."""
    directory, compute_device = RunDirectory(Path(path).expanduser()), select_device(device)
    summary, recipe = directory.read_finished_run(data)
    inputs, profile = load_inputs(recipe, directory, always_use_copies=True), directory.read_profile()
    for key in ("data", "space", "baseline", "start_from"):
        if inputs.fingerprints.get(key) != directory.state.fingerprints.get(key):
            raise InputError(
                f"{directory.path}: its {key} ({getattr(recipe, key)}) has changed since the run; restore it"
            )
    if profile is None:
        raise InputError(f"{directory.path}: its profile.yaml is missing; restore it")
    candidates, context = (
        inputs.select_candidates(profile),
        TrainingContext(
            inputs.dataset, max(map(max, inputs.sizes)), compute_device=compute_device, augmentation=recipe.augmentation
        ),
    )
    supernets = SupernetStore(
        directory, candidates, context, recipe.seed, compute_device.is_gpu, initial_model=inputs.initial_model
    )
    if frames := supernets.teacher_store.read_frames():
        context.set_model_labelled(frames)
    predictor = LatencyPredictor(profile, len(inputs.dataset.classes))
    return FinishedRun(
        directory, summary, inputs, predictor, candidates, context, supernets, Study(directory.study_path)
    )
