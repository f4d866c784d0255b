"""The results folder: journals, which are the record, and the DuckDB history that is kept from them."""

from pipelines.store.experiment import Experiment
from pipelines.store.folder import Store
from pipelines.store.sweep import Sweep
from pipelines.store.trials import TrialFolders

__all__ = ["Experiment", "Store", "Sweep", "TrialFolders"]
