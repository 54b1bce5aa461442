"""A run's summary.json, and the model card that each bundle stores as model.json."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, computed_field, model_validator

from archsearch.schemas.dataset import ClassEdits, DataCheck, Split, UnlabeledCounts
from archsearch.schemas.deployment import Deployment, ExportCheck, Precision, RuntimeName
from archsearch.schemas.scores import CurvePoint, Fp16Check, Score, Scores
from archsearch.schemas.search_results import Rung, TradeOffCurve
from archsearch.utils.documents import FrozenModel
from archsearch.utils.units import format_duration

Status = Literal["ok", "unreliable", "failed"]
MIN_MAP50 = 0.05  # below it, a model has failed
MIN_VAL_IMAGES = 30  # with boxes
MIN_TRAINING_SAMPLES = 2000
UNDERTRAINED_MAP50 = 0.5  # at or above it, short training is accepted: the model started from trained weights


class _WithComputedFields(FrozenModel):
    """Computed fields are written for other programs, and recomputed on reading."""

    @model_validator(mode="before")
    @classmethod
    def _drop_computed_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if key not in cls.model_computed_fields}


class ScoredSubset(FrozenModel):
    """A stratified subset of a split, which was scored in its place."""

    image_count: int
    total_count: int  # of the split's images


class TeacherCard(FrozenModel):
    kind: Literal["fine-tuned", "frozen", "bundle"]  # how its ViT was trained, or that it is a given model
    name: str  # of the ViT, the bundle's directory or the ONNX file
    val: Score
    val_image_count: int
    training_seconds: float
    unlabeled: UnlabeledCounts | None = None

    @property
    def findings(self) -> list[str]:
        """Sentences on the teacher, and on the frames that it labeled."""
        kind = "a given model" if self.kind == "bundle" else f"a detector on a {self.kind} ViT"
        findings = [
            f"The teacher is {self.name}, {kind}, trained for {format_duration(self.training_seconds)}. It scores "
            f"mAP50 {100 * self.val.map50:.1f} and mAP50-95 {100 * self.val.map50_95:.1f} on "
            f"{self.val_image_count:,} validation images."
        ]
        if counts := self.unlabeled:
            findings.append(
                f"Unlabeled frames in training: {counts.frames:,}, with {counts.boxes:,} boxes model-labelled by the "
                f"teacher. Left out: matches of validation or test images ({counts.held_out_matches:,}), "
                f"near-duplicates ({counts.near_duplicates:,}), blank frames ({counts.blank_frames:,}) and "
                f"unreadable files ({counts.unreadable_files:,})."
            )
        return findings


class ModelCard(_WithComputedFields):
    parameters: int
    macs: int
    # As in `Cost`, for `device`. All are None if no profile has the bundle's runtime and precision.
    latency_ms: float | None
    latency_upper_ms: float | None
    energy_mj: float | None = None
    format: Literal[1] = 1
    family: str
    weights_license: str | None = None  # of the pretrained detector that it was made from
    size: tuple[int, int]  # the input's height and width
    classes: tuple[str, ...]
    class_edits: ClassEdits  # maps the dataset's classes to `classes`
    runtime: RuntimeName = "onnxruntime"
    precision: Precision = "fp32"
    model_file: str = "model.onnx"  # the file to deploy, which `confidence`, `val` and `test` describe
    checksum: str | None = None  # CRC-32 of that file and its weights file
    export_check: ExportCheck | None = None  # unless that file is the fp32 model.onnx of the training
    high_bit_depth: Literal["shift", "stretch"] = "shift"  # how training converted such images to 8 bits
    data: tuple[str, ...] = ()  # the paths of the training data, which `export` uses by default
    device: str | None  # the target of the latency prediction
    measured_ms: float | None = None
    measured_on: str | None = None
    confidence: float  # the threshold with the best F1 on validation
    val: Scores
    val_image_count: int | None = None  # validation images with boxes; 0.3.0 did not store it
    test: Scores | None
    scored_subsets: dict[Split, ScoredSubset] = {}  # noqa: RUF012 (of the splits that were not scored in full)
    fp16_check: Fp16Check | None = None
    demo: bool
    trial: int | None = None
    training_seconds: float  # excluding supernet training
    training_pictures: int  # the number of training samples
    losses: tuple[float, ...]  # the mean over each fiftieth of the training
    milestones: tuple[CurvePoint, ...] = ()  # the validation curve
    teacher: TeacherCard | None = None  # unless it had none, or only the run's winner

    @model_validator(mode="before")
    @classmethod
    def _migrate_card(cls, data: Any) -> Any:
        """Versions until 0.5.0 listed additional ONNX files, which `load` and `eval` open by their paths."""
        return {key: value for key, value in data.items() if key != "precisions"} if isinstance(data, dict) else data

    @property
    def deployment(self) -> Deployment:
        return Deployment(runtime=self.runtime, precision=self.precision)

    @property
    def latency_note(self) -> str:
        if self.device:
            return f"The latency is a prediction for {self.device}, in {self.deployment}."
        return f"No latency is predicted; `archsearch export --profile` takes a device's profile for {self.deployment}."

    @property
    def needs_fp32(self) -> bool:
        return bool(self.fp16_check and not self.fp16_check.is_safe)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        """Only a model that is "ok" is recommended for deployment."""
        return "failed" if self._describe_failure() else "unreliable" if self.warnings else "ok"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> tuple[str, ...]:
        """Each reason why `status` is not "ok", with its remedy."""
        warnings = [failure] if (failure := self._describe_failure()) else []
        if self.training_pictures < MIN_TRAINING_SAMPLES and self.val.map50 < UNDERTRAINED_MAP50:
            warnings.append(
                f"It was trained on only {self.training_pictures:,} samples (minimum {MIN_TRAINING_SAMPLES:,}), too "
                "few to converge. Train it for longer, with a larger --time."
            )
        # The fp16 check uses every image of a validation split that is this small.
        image_count = self.val_image_count or (self.fp16_check.pictures if self.fp16_check else None)
        if image_count is not None and image_count < MIN_VAL_IMAGES:
            warnings.append(
                f"The validation split has too few images with boxes ({image_count}, minimum {MIN_VAL_IMAGES}), so its "
                "mAP, the confidence threshold and any choice of architecture are mostly noise. Label more images or "
                "move more into the validation split, and run again with a new --out."
            )
        return tuple(warnings)

    @property
    def status_message(self) -> str:
        """The predicate of a sentence about the model."""
        return {
            "ok": "passed the accuracy checks",
            "unreliable": "cannot be trusted yet",
            "failed": "failed and must not be deployed",
        }[self.status]

    @property
    def scoring_notes(self) -> list[str]:
        """Sentences on each difference from scoring all images with COCO's detection limits."""
        splits: dict[Split, tuple[str, Scores | None]] = {"val": ("Validation", self.val), "test": ("Test", self.test)}
        notes = []
        for split, (name, scores) in splits.items():
            if scores and scores.limits_note:
                notes.append(f"{name} mAP {scores.limits_note}")
            if subset := self.scored_subsets.get(split):
                notes.append(
                    f"{name} mAP was scored on {subset.image_count:,} of {subset.total_count:,} images; "
                    "`archsearch eval` scores all. The subset is class-balanced, and keeps the export within --time."
                )
        return notes

    def _describe_failure(self) -> str | None:
        if self.val.map50 < MIN_MAP50:
            return (
                f"Validation mAP50 is {100 * self.val.map50:.1f} (minimum {100 * MIN_MAP50:g}): it detects almost "
                "nothing. Check the boxes and their sizes with `archsearch data check`, then train with a larger "
                "--time, or with a larger input size or budget if the objects are under 8 px."
            )
        if self.test and self.test.map50 < MIN_MAP50:
            return (
                f"Test mAP50 is {100 * self.test.map50:.1f} (minimum {100 * MIN_MAP50:g}): it does not generalize to "
                "the test split. Check that split's labels with `archsearch data check`, and train on similar images."
            )
        return None


class Summary(_WithComputedFields):
    format: Literal[1] = 1
    folder: Path = Field(Path(), exclude=True)  # not stored, so that a run can be moved
    models: dict[str, ModelCard]
    demo: bool
    notes: tuple[str, ...]
    device: str
    budget_ms: float
    latency_basis: str
    trials: int
    trial_pictures: int  # the number of validation images that each trial was scored on
    rungs: tuple[Rung, ...] = ()
    trade_off: TradeOffCurve | None = None
    teacher: TeacherCard | None = None
    seconds: float
    processor: str
    data: DataCheck
    versions: dict[str, str]
    targets: dict[str, "Summary"] = Field({}, exclude=True)  # additional targets, each stored in its own directory

    @property
    def ranked_names(self) -> list[str]:
        """The finalists' names, by descending validation mAP50-95."""
        return sorted(self.models, key=lambda name: -self.models[name].val.map50_95)

    @property
    def bundles(self) -> list[Path]:
        return [self.folder / "models" / name for name in self.ranked_names]

    @property
    def best_name(self) -> str:
        return self.ranked_names[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        """The status of the most accurate model."""
        return self.models[self.best_name].status
