"""A table of trials made elsewhere, read into `Trial` records."""

from pipelines.importers.tables.headers import FIELDS
from pipelines.importers.tables.trials import Table, read_table, tidy

__all__ = ["FIELDS", "Table", "read_table", "tidy"]
