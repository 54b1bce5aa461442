"""The Optuna studies in study.db: mAP50-95 against latency on shared weights, and successive halving."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Final
from urllib.parse import quote

import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from archsearch.errors import SearchError
from archsearch.schemas.trial import Trial
from archsearch.utils.filesystem import create_file_atomically

DIRECTIONS: Final = ("maximize", "minimize")
_STUDY_NAME, _HALVING_STUDY_NAME = "archsearch", "halving"
optuna.logging.set_verbosity(optuna.logging.ERROR)


def _open_storage(path: Path) -> optuna.storages.RDBStorage:
    return optuna.storages.RDBStorage(f"sqlite:///{quote(str(path))}")


@contextmanager
def _translate_storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (optuna.exceptions.StorageInternalError, SQLAlchemyError) as error:
        cause = error.__cause__ or error
        raise SearchError(f"{path}: {getattr(cause, 'orig', cause)}") from None


class Study:
    """Stores only finished trials, so that a killed run leaves none in the running state.

    `records` holds Optuna's record of every trial, indexed by trial number; `trials` holds the successful trials.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with _translate_storage_errors(path):
            if not path.exists():
                with create_file_atomically(path) as partial_path:  # Optuna creates the tables one by one
                    storage = _open_storage(partial_path)
                    optuna.create_study(storage=storage, study_name=_STUDY_NAME, directions=DIRECTIONS)
                    storage.engine.dispose()
            self._storage = _open_storage(path)
            self._optuna_study = optuna.load_study(storage=self._storage, study_name=_STUDY_NAME)
            self.records: list[FrozenTrial] = self._optuna_study.get_trials(deepcopy=False)
        self.trials = [Trial(**r.user_attrs["trial"]) for r in self.records if r.state == TrialState.COMPLETE]

    @property
    def failures(self) -> list[str]:
        return [record.user_attrs["failure"] for record in self.records if record.state == TrialState.FAIL]

    def add_record(self, record: FrozenTrial) -> None:
        """Store `record` as trial number `len(self.records)`."""
        with _translate_storage_errors(self._path):
            self._optuna_study.add_trial(record)
        self.records = [*self.records, record]
        if record.state == TrialState.COMPLETE:
            self.trials.append(Trial(**record.user_attrs["trial"]))

    def add_halving_trial(self, trial: Trial, scores: Mapping[int, float], state: TrialState, budget_ms: float) -> None:
        """Store `trial` in the single-objective study, unless it is there. scores: mAP50-95 by training samples."""
        with _translate_storage_errors(self._path):
            study = optuna.create_study(
                storage=self._storage, study_name=_HALVING_STUDY_NAME, direction="maximize", load_if_exists=True
            )
            if all(record.user_attrs["number"] != trial.number for record in study.get_trials(deepcopy=False)):
                record = optuna.trial.create_trial(
                    state=state,
                    value=None if state == TrialState.FAIL else scores[max(scores)],
                    params=self.records[trial.number].params,
                    distributions=self.records[trial.number].distributions,
                    intermediate_values=dict(scores),
                    user_attrs={"number": trial.number, "latency_ms": trial.cost.latency_ms},
                    constraints={"over_budget_ms": trial.cost.latency_upper_ms - budget_ms},
                )
                study.add_trial(record)

    def import_trials(self, trials: Iterable[Trial], source: "Study", budget_ms: float) -> None:
        """Copy and renumber `trials` of `source`. Their costs must already be predicted for this study's device."""
        for trial in trials:
            self.add_record(
                optuna.trial.create_trial(
                    params=source.records[trial.number].params,
                    distributions=source.records[trial.number].distributions,
                    values=(trial.score.map50_95, trial.cost.latency_ms),
                    user_attrs={"trial": trial.model_dump(mode="json") | {"number": len(self.records)}},
                    constraints={"over_budget_ms": trial.cost.latency_upper_ms - budget_ms},
                )
            )
