"""report.html of a `train`: one model, as a single file that works offline. It is deployed, so it has no images."""

from pathlib import Path

from archsearch.report.finalists import Finalist
from archsearch.report.renderer import render_page
from archsearch.schemas.dataset import DataCheck
from archsearch.schemas.report_data import ReportData
from archsearch.schemas.results import ModelCard
from archsearch.space.architecture import Architecture
from archsearch.utils.documents import dump_yaml


def write_bundle_report(
    path: Path, card: ModelCard, architecture: Architecture, report_data: ReportData, data_check: DataCheck
) -> None:
    errors = report_data.val_errors and report_data.val_errors.model_copy(
        update={"worst_images": (), "label_errors": ()}
    )
    report_data = report_data.model_copy(update={"best": (), "worst": (), "apm": (), "val_errors": errors})
    model = Finalist((card.family,), card, report_data, dump_yaml(architecture))
    render_page("bundle", path, model=model, data=data_check)
