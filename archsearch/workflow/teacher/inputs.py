"""The values of `--teacher` and `--unlabeled`, validated without importing torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from archsearch.data.unlabeled import compute_unlabeled_fingerprint, list_unlabeled_files
from archsearch.errors import InputError
from archsearch.schemas.recipe import Recipe
from archsearch.storage.bundles import compute_model_fingerprint, find_trained_model
from archsearch.storage.run_directory import RunDirectory


class TeacherInputs(NamedTuple):
    is_enabled: bool = True
    model: Path | None = None  # a bundle or an ONNX file; without one, a ViT teacher is trained where it pays
    unlabeled_files: Sequence[Path] = ()

    def compute_fingerprints(self) -> dict[str, str]:
        """Return a hash of each value other than the default, by recipe key."""
        fingerprints = {
            "teacher": compute_model_fingerprint(self.model) if self.model else "" if self.is_enabled else "none",
            "unlabeled": compute_unlabeled_fingerprint(self.unlabeled_files) if self.unlabeled_files else "",
        }
        return {key: value for key, value in fingerprints.items() if value}


def load_teacher_inputs(teacher: str | Path, unlabeled: Sequence[Path]) -> TeacherInputs:
    """`teacher` is "auto", "none", or the path of a bundle, an ONNX file or a finished run."""
    model = None
    if teacher == "none" and unlabeled:
        raise InputError("unlabeled: the teacher labels these images; omit --teacher none, or --unlabeled")
    if teacher not in ("auto", "none") and not (teacher and (model := find_trained_model(teacher))):
        raise InputError(
            f"teacher: {teacher} should be auto, none, a bundle, an ONNX file or the directory of a finished run"
        )
    return TeacherInputs(teacher != "none", model, list_unlabeled_files(unlabeled))


def load_run_teacher(
    recipe: Recipe, run_directory: RunDirectory, is_finished: bool = False
) -> tuple[TeacherInputs, dict[str, str]]:
    """Return the recipe's inputs, or else the run's fingerprints of them if its stored teacher replaces them.

    It does so if the files are gone, and in every command that reads a finished run.
    """
    paths = [*recipe.unlabeled, *([recipe.teacher] if isinstance(recipe.teacher, Path) else [])]
    if is_finished or (run_directory.has_teacher and not all(path.exists() for path in paths)):
        fingerprints = {k: v for k, v in run_directory.state.fingerprints.items() if k in ("teacher", "unlabeled")}
        return TeacherInputs(recipe.teacher != "none"), fingerprints
    return load_teacher_inputs(recipe.teacher, recipe.unlabeled), {}
