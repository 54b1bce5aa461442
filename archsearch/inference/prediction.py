"""Running an exported model on a source, with decoding and writing in threads of their own. It needs no torch."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from archsearch.errors import InputError
from archsearch.inference.annotation_writer import AnnotationWriter, FigureRenderers
from archsearch.inference.dataset_writers import DATASET_WRITERS
from archsearch.inference.detections import Detections
from archsearch.inference.model import CARD_FILE, ONNX_FILE, Model
from archsearch.inference.prediction_file import (
    FramePrediction,
    PredictedBox,
    PredictionsWriter,
)
from archsearch.inference.sources import Frame, LiveSource, Source
from archsearch.utils import limits
from archsearch.utils.background import prefetch_items, run_in_background
from archsearch.utils.documents import FrozenModel, read_bytes
from archsearch.utils.output_manifest import OutputDirectory

_QUEUE_SIZE = 3  # frames, both before and after inference


class PredictionOptions(FrozenModel):
    stride: Annotated[int, Field(ge=1, le=1_000_000)]
    timeout: Annotated[float, Field(gt=0, le=86_400)]  # seconds
    save: Literal["yolo", "coco"] | None
    draw: bool
    overwrite: bool


def write_predictions(
    model: Model,
    source: Source,
    output: OutputDirectory,
    options: PredictionOptions,
    figures: FigureRenderers,
    on_frame: Callable[[FramePrediction], None],
) -> list[str]:
    """Write the output of each frame of `source`, call `on_frame` in the writer's thread, and return `skipped`.

    `output` is untouched until one frame is decoded. After that, a KeyboardInterrupt or an InputError of `source` is
    raised once the output is finalized; for a live source, KeyboardInterrupt is the normal end.
    """
    previous_name: Path | None = None

    def write_frame(frame: Frame, detections: Detections) -> None:
        nonlocal previous_name
        for subdirectory, draw_figure in figures.items() if frame.name != previous_name else ():
            annotation_writer.write_image(frame.name, draw_figure(frame.image), subdirectory)
        previous_name = frame.name
        if options.save:
            dataset_writer.write_frame(frame, detections)
            output.sign_growing_files()
        if options.draw:
            annotation_writer.write_frame(frame, detections)
            output.sign_growing_files()
        predictions_writer.write_frame(prediction := _create_prediction(frame, detections))
        output.sign_growing_files()
        on_frame(prediction)

    error: BaseException | None = None
    with ExitStack() as stack:
        frames = prefetch_items(source.read_frames(options.stride, model.stretch_contrast), _QUEUE_SIZE)
        first_frame = next(stack.enter_context(closing(frames)))
        first_detections = model(first_frame.image)  # an unusable model or tile size leaves no output
        output.create()
        predictions_writer = stack.enter_context(PredictionsWriter(output, model.confidence))
        annotation_writer = AnnotationWriter(output, source.names.values(), bool(options.save))
        stack.enter_context(annotation_writer)
        if options.save:
            dataset_writer = stack.enter_context(DATASET_WRITERS[options.save](output, model))
        final_messages = []
        try:
            with run_in_background(write_frame, _QUEUE_SIZE) as submit_frame:
                submit_frame(first_frame, first_detections)
                for frame in frames:
                    submit_frame(frame, model(frame.image))
        except KeyboardInterrupt as interrupt:
            if not isinstance(source, LiveSource):
                final_messages, error = ["interrupted: the remaining frames were not processed"], interrupt
        except InputError as source_error:
            final_messages = [str(source_error)]
            error = InputError(f"{source_error}. The predictions for the decoded frames are in {output.path}")
        predictions_writer.write_skipped(skipped := source.skipped + final_messages)
    if error:
        raise error
    return skipped


def _create_prediction(frame: Frame, detections: Detections) -> FramePrediction:
    rows = zip(detections.names, detections.scores.tolist(), detections.boxes.round(1).tolist(), strict=True)
    boxes = tuple(PredictedBox(name=name, score=round(score, 4), box=box) for name, score, box in rows)
    seconds = frame.seconds and round(frame.seconds, 6)
    return FramePrediction(file=frame.source_name, frame=frame.index, seconds=seconds, detections=boxes)


def load_figures(model_path: Path, model: Model, apm: bool, fusions: bool) -> FigureRenderers:
    # Imported here, because importing onnx would slow down every prediction without figures.
    from archsearch.inference.intermediate_outputs import IntermediateOutputs

    onnx_path = model_path.with_name(ONNX_FILE) if model_path.with_name(CARD_FILE).is_file() else model_path  # fp32
    outputs = IntermediateOutputs(read_bytes(onnx_path, limits.MAX_MODEL_BYTES), model.size)
    for option, is_requested, is_available in (
        ("apm", apm, outputs.has_apm),
        ("fusions", fusions, outputs.has_fusions),
    ):
        if is_requested and not is_available:
            raise InputError(f"{onnx_path}: the model has no {option}; omit --{option}")
    return ({"apm": outputs.draw_apm} if apm else {}) | ({"fusions": outputs.draw_fusions} if fusions else {})
