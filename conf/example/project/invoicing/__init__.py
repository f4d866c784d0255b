"""Money, dates and parsing for small invoices."""
