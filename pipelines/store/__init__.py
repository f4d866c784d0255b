"""The results folder: journals, which are the record, and the DuckDB history that is kept from them."""

from pipelines.store.experiment import Experiment
from pipelines.store.folder import Store

__all__ = ["Experiment", "Store"]
