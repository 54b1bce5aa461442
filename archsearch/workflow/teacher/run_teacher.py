"""The teacher as the first stage of a run."""

from math import inf

from archsearch.workflow.inputs import RunInputs
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.teacher.stage import STAGE_TITLE, TeacherOptions, TeacherStage
from archsearch.workflow.time_budget import RunLimits, Stage, TimeBudget

_TOTAL_WEIGHT = 100  # of the other stages
_SAMPLES_PER_STEP = 16


class RunTeacher:
    def __init__(self, inputs: RunInputs, supernets: SupernetStore, size: tuple[int, int], limits: RunLimits) -> None:
        """size: the typical input of the run's architectures."""
        recipe, slots = inputs.recipe, supernets.run_directory.state.slots
        # A run that has passed this stage without a teacher goes on without one.
        is_passed = bool(slots) and STAGE_TITLE not in slots
        options = TeacherOptions(
            inputs.teacher._replace(is_enabled=False, model=None) if is_passed else inputs.teacher,
            recipe.pretrained and bool(supernets.run_directory.state.pretrained),
            recipe.weights,
            size,
            inf if limits.steps else limits.seconds,
            limits.steps * _SAMPLES_PER_STEP if limits.steps else inf,
            recipe.seed,
        )
        self._supernets, self._limits = supernets, limits
        self._stage = TeacherStage(options, supernets.context, supernets.teacher_store)
        self.notes = self._stage.notes
        if is_passed and inputs.teacher.unlabeled_files and not supernets.run_directory.has_teacher:
            self.notes.append("There is no teacher, and the unlabeled data is not used: the run started without one.")

    def list_stages(self) -> list[Stage]:
        """The teacher's steps are in addition to the recipe's `steps`."""
        fraction = self._stage.time_fraction
        return [Stage(STAGE_TITLE, 0 if self._limits.steps else _TOTAL_WEIGHT * fraction / (1 - fraction))] * bool(
            fraction
        )

    def run_stage(self, time_budget: TimeBudget) -> None:
        """Run the stage if it is pending, and add the model-labelled frames to the training images."""
        if time_budget.is_pending(STAGE_TITLE):
            time_budget.run_stages(
                [STAGE_TITLE], lambda given: self._stage.run(given.seconds, given.on_progress, given.on_metrics)
            )
        if frames := self._supernets.teacher_store.read_frames():
            self._supernets.context.set_model_labelled(frames)
