"""The result of each command as text. mAP is printed as a percentage, and sizes as height x width."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from archsearch.cli.console import print_command, print_line, print_notes, print_table

if TYPE_CHECKING:
    from rich.console import Console

    from archsearch.schemas.ablation import Ablation, ScoreChange
    from archsearch.schemas.dataset import CheckedData, DataCheck
    from archsearch.schemas.deployment import ExportCheck
    from archsearch.schemas.error_analysis import ErrorAnalysis, ErrorBreakdown
    from archsearch.schemas.profile import Profile
    from archsearch.schemas.results import ModelCard, Summary, TeacherCard
    from archsearch.schemas.scores import BackgroundEvaluation, Evaluation, PrecisionRecall, Score
    from archsearch.schemas.search_results import TradeOffCurve
    from archsearch.space.cost import Cost, Inspection
    from archsearch.utils.builtin_files import BuiltinKind

_MAX_PRINTED_CLASSES, _MAX_PRINTED_CONFUSIONS, _MAX_PRINTED_IMAGES = 10, 3, 3
_SPLIT_HEADINGS = ("val mAP\n50/50-95", "test mAP\n50/50-95")


def _format_score(score: Score | None) -> list[str]:
    return [f"{100 * score.map50:.1f}", f"{100 * score.map50_95:.1f}"] if score else ["-", "-"]


def _format_split_scores(model: ModelCard) -> list[str]:
    return ["/".join(_format_score(score)) for score in (model.val, model.test)]


def _format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def _print_models(cards: Mapping[str, ModelCard]) -> None:
    from archsearch.utils.units import format_duration  # it imports pydantic

    is_measured = any(card.measured_ms for card in cards.values())
    rows = (
        [
            name,
            f"{card.family} {_format_shape(card.size)}",  # one cell, which wraps on a narrow terminal
            f"{card.latency_ms:.1f} ({card.latency_upper_ms:.1f})" if card.device else "-",
            *[f"{card.measured_ms:.1f}" if card.measured_ms else "-"] * is_measured,
            *_format_split_scores(card),
            format_duration(card.training_seconds),
        ]
        for name, card in cards.items()
    )
    latency_headings = ["predicted\nms (upper)", *["measured\nms"] * is_measured]
    print_table(["model", "family and\ninput HxW", *latency_headings, *_SPLIT_HEADINGS, "trained\nfor"], rows)
    print_notes(dict.fromkeys(note for card in cards.values() for note in card.scoring_notes))
    for name, card in cards.items():
        _print_export_check(f"{name}/{card.model_file}", card.export_check)


def _print_teacher(teacher: TeacherCard | None) -> None:
    for finding in teacher.findings if teacher else ():
        print_line(finding)


def _print_trade_off(curve: TradeOffCurve | None) -> None:
    from archsearch.utils.units import format_duration  # it imports pydantic

    if not (curve and curve.points):
        return
    rows = (
        [
            f"{point.budget_ms:.3g} ms",
            _format_shape(point.size),
            f"{point.latency_ms:.1f} ({point.latency_upper_ms:.1f})",
            "{:.1f} ({:.1f} to {:.1f})".format(*(100 * x for x in (point.score.map50_95, *point.score.interval))),
            format_duration(point.train_seconds),
        ]
        for point in curve.points
    )
    print_table(["budget", "input\nHxW", "predicted\nms (upper)", "val mAP50-95\n(95% interval)", "trained\nfor"], rows)
    print_line(
        f"These are the architecture and weights of {curve.finalist}, fine-tuned at each input size and scored on "
        f"{curve.image_count:,} validation images.",
        "dim",
    )


def _print_export_check(file: str, check: ExportCheck | None) -> None:
    if check:
        print_line(f"{file}, for {check}:", "bold")
        for finding in check.findings:
            print_line(f"  {finding}")
        for warning in check.warnings:
            print_line(f"  Warning: {warning}", "yellow")


def _print_warnings(cards: Mapping[str, ModelCard]) -> None:
    """Warnings that several models share are printed once."""
    for warnings in dict.fromkeys(card.warnings for card in cards.values() if card.warnings):
        for name, card in cards.items():
            if card.warnings == warnings:
                style = "bold red" if card.status == "failed" else "bold yellow"
                print_line(f"Warning: {name} {card.status_message}.", style)
        for warning in warnings:
            print_line(f"  {warning}", "yellow")


def _print_next_commands(bundle: Path) -> None:
    print_line("Next:", "bold")
    print_command("archsearch", "predict", bundle, "IMAGES", "--out", "predictions")
    print_command("archsearch", "inspect", bundle)


def print_summary(summary: Summary) -> None:
    _print_models(summary.models)
    _print_teacher(summary.teacher)
    _print_trade_off(summary.trade_off)
    print_line(summary.latency_basis, "dim")
    print_notes(summary.notes)
    print_line()
    _print_warnings(summary.models)
    caption = "The model to deploy" if summary.status == "ok" else "The most accurate model, for inspection only"
    print_line(f"{caption}: {summary.bundles[0] / summary.models[summary.best_name].model_file}")
    print_line(f"The report on {summary.trials} trials: {summary.folder / 'report.html'}")
    for name, target in summary.targets.items():
        print_line()
        print_line(f"{name}: {target.device}, within {target.budget_ms:.3g} ms, in {target.folder}", "bold")
        _print_models(target.models)
        _print_warnings(target.models)
    if summary.targets:
        print_line(f"The comparison of all targets: {summary.folder / 'comparison.html'}")
    _print_next_commands(summary.bundles[0])


def print_bundle(card: ModelCard, directory: Path) -> None:
    _print_models({directory.name: card})
    _print_teacher(card.teacher)
    if card.needs_fp32:
        print_notes(["the model loses over one point of mAP50-95 in fp16, so its README builds the engine in fp32."])
    print_line(card.latency_note, "dim")
    _print_warnings({directory.name: card})
    if (page := directory / "report.html").is_file():
        print_line(f"The report: {page}")
    _print_next_commands(directory)


def _print_scores(result: Evaluation) -> None:
    def format_row(name: str, score: Score | None, details: PrecisionRecall | None) -> list[str]:
        fractions = (details.voc_ap, details.precision, details.recall) if details else ()
        return [name, *_format_score(score), *(f"{100 * fraction:.1f}" for fraction in fractions)]

    split = "" if result.split == "all" else f" {result.split}"
    rows = [
        *(format_row(name, score, result.per_class_details.get(name)) for name, score in result.per_class.items()),
        format_row(f"all, on {result.images}{split} images", result, result),
        *(format_row(f"{size} objects", score, None) for size, score in result.per_size.items()),
    ]
    print_table(["class", "mAP50", "mAP50-95", "VOC 11-point", "precision", "recall"], rows)
    print_line(f"Precision and recall are at confidence {result.threshold:g} and IoU 0.5.", "dim")


def _print_error_kinds(analysis: ErrorAnalysis) -> None:
    def format_row(name: str, errors: ErrorBreakdown) -> list[str]:
        losses = (f"{100 * loss:.1f} ({errors.counts[kind]:,})" for kind, loss in errors.map50_loss.items())
        return [name, f"{errors.objects:,}", *losses]

    classes = [(name, errors) for name, errors in analysis.per_class.items() if errors.objects]
    sizes = [
        (name, errors) for name, errors in analysis.per_size.items() if errors.objects or any(errors.counts.values())
    ]
    groups = [("all errors", analysis.overall), *sizes, *classes[:_MAX_PRINTED_CLASSES]]
    print_table(["mAP50 lost (count)", "objects", *analysis.overall.counts], (format_row(*group) for group in groups))
    print_line(
        "Each cell has the points gained if only those errors were corrected, and their count at the threshold. "
        "Sizes are the shorter side at the input.",
        "dim",
    )
    if classes[_MAX_PRINTED_CLASSES:]:
        print_line(f"These {_MAX_PRINTED_CLASSES} of {len(classes):,} classes have the lowest AP50.", "dim")
    if cells := analysis.class_confusions[:_MAX_PRINTED_CONFUSIONS]:
        print_line(f"Most confused: {', '.join(f'{c.label} as {c.predicted} ({c.count:,})' for c in cells)}.")


def _print_error_analysis(analysis: ErrorAnalysis) -> None:
    if analysis.map50 is not None:
        _print_error_kinds(analysis)
    if background := analysis.background:
        print_line(
            f"False positives per image without boxes: {background.per_image:.2f} at confidence "
            f"{analysis.confidence:g} ({background.false_positives:,} on {background.images_with_false_positives:,} of "
            f"{background.images:,} images)."
        )
        if analysis.map50 is None:
            rows = ([f"{rate.confidence:g}", f"{rate.per_image:.2f}"] for rate in background.per_threshold)
            print_table(["confidence", "false positives per image"], rows)
    if analysis.worst_images:
        print_line("Images with the most errors:", "bold")
    for image in analysis.worst_images[:_MAX_PRINTED_IMAGES]:
        print_line(
            f"  {image.file} (false positives: {image.false_positives:,}, false negatives: {image.false_negatives:,})"
        )


def print_evaluation(result: Evaluation | BackgroundEvaluation, page: Path | None = None) -> None:
    from archsearch.schemas.scores import Evaluation  # it imports pydantic

    notes = list(result.notes)
    if isinstance(result, Evaluation):
        _print_scores(result)
        notes[:0] = [f"mAP {result.limits_note}"] if result.limits_note else []
    print_line(
        f"Time per image, in ms: {', '.join(f'{step} {ms:.1f}' for step, ms in result.speed_ms.items())}.", "dim"
    )
    _print_error_analysis(result.errors)
    print_notes(notes)
    print_line("Advice:", "bold")
    for sentence in result.errors.advice:
        print_line(f"  - {sentence}")
    if page:
        print_line(f"The report: {page}")
    else:
        print_line("Add --report FILE.html for the confusion matrix, the curves and the images.", "dim")


def print_ablation(ablation: Ablation, run_directory: Path) -> None:
    def format_change(change: ScoreChange) -> str:
        return f"{100 * change.mean:+.1f} ({100 * change.interval[0]:+.1f} to {100 * change.interval[1]:+.1f})"

    rows = (
        [
            f"{effect.choice}: {effect.before} to {effect.after}",
            format_change(effect.map50),
            format_change(effect.map50_95),
            f"{effect.latency_ms:+.1f}{'' if effect.latency_backed else '*'}",
            ablation.get_conclusion(effect),
        ]
        for effect in ablation.effects
    )
    print_table(ablation.column_headings, rows)
    if not all(effect.latency_backed for effect in ablation.effects):
        print_line(
            "* The profile has no measurement of this block type; run `archsearch profile` on the device.", "dim"
        )
    if ablation.left_out:
        print_line(f"The search space does not vary: {', '.join(ablation.left_out)}.", "dim")
    print_line(ablation.method_description, "dim")
    print_line(f"The table is also in the report: {run_directory / 'report.html'}")


def print_inspection(inspection: Inspection) -> None:
    def format_row(name: str, output_shape: Sequence[int], cost: Cost) -> list[str]:
        shape = _format_shape(output_shape)
        return [name, shape, f"{cost.parameters:,}", f"{cost.macs / 1e6:,.1f}", f"{cost.latency_ms:.2f}"]

    rows = [format_row(name, block.output, block) for name, block in inspection.blocks.items()]
    print_table(["block", "output", "parameters", "MMAC", "ms"], [*rows, format_row("total", (), inspection)])
    print_line(
        f"At {_format_shape(inspection.size)} (height x width) with {inspection.classes} classes. "
        f"Upper bound: {inspection.latency_upper_ms:.1f} ms."
    )
    print_line(inspection.latency_basis, "dim")


def print_profile(profile: Profile, path: Path) -> None:
    error, count = profile.error, len(profile.measurements)
    print_table(["held-out error", "mean"], ([name, f"{mean:.1%}"] for name, mean in error.by_family.items()))
    print_line(f"{error.within_a_tenth:.0%} of {count} networks were predicted within 10% when held out.")
    print_line(f"Speed drifted by {error.drift:.0%}. Upper bounds are {error.upper_factor:.2f} times a prediction.")
    print_line("Next:", "bold")
    print_command("archsearch", "run", "jetson_10w", "--profile", path, "--budget", "33ms", "--data", "DATASET")


def print_kit_instructions(directory: Path | None) -> None:
    print_line(f"Copy {directory} to the board, and in it run:")
    print_command("python3", "board.py")
    print_line(f"Then copy its results.json back into {directory}, and repeat this command.")


def print_data_overview(data: DataCheck, console: Console | None = None) -> None:
    splits = ", ".join(f"{counts.images:,} {name}" for name, counts in data.splits.items())
    for line in (
        f"Data    {data.path} ({data.labels})",
        f"        {data.images:,} images ({splits}), {data.boxes:,} boxes, {len(data.classes)} classes",
        *(f"        {problem.what}: {problem.count:,}, such as {problem.examples[0]}" for problem in data.problems),
    ):
        print_line(line, console=console)


def print_data_check(data: CheckedData) -> None:
    print_data_overview(data)
    print_table(
        ["boxes of", *data.splits],
        ([name, *(f"{split.per_class[name]:,}" for split in data.splits.values())] for name in data.classes),
    )
    print_table(
        ["input HxW", "median shorter side", "under 8 px"],
        ([_format_shape(sizes.size), f"{sizes.median:.0f} px", f"{sizes.tiny:.0%}"] for sizes in data.box_sizes),
    )
    print_line(f"Check the boxes on the contact sheet: {data.contact_sheet}")


def print_builtin_files(descriptions_by_kind: Mapping[BuiltinKind, Mapping[str, str]]) -> None:
    for kind, descriptions in descriptions_by_kind.items():
        print_line(kind.replace("_", " ").capitalize(), "bold")
        for name, description in descriptions.items():
            print_line(f"  {name:<23}{description}")
