"""A table of trials made elsewhere, read into `Trial` records."""

from pipelines.tables.headers import FIELDS
from pipelines.tables.trials import Table, read_table, tidy

__all__ = ["FIELDS", "Table", "read_table", "tidy"]
