import unittest
from datetime import date

from invoicing.dates import add_months, days_overdue
from invoicing.money import split, with_tax
from invoicing.parsing import parse_cents


class InvoicingTest(unittest.TestCase):
    def test_even_split(self):
        self.assertEqual(split(90, 3), [30, 30, 30])

    def test_tax(self):
        self.assertEqual(with_tax(1050, 19), 1250)

    def test_next_year(self):
        self.assertEqual(add_months(date(2023, 11, 15), 3), date(2024, 2, 15))

    def test_not_yet_overdue(self):
        self.assertEqual(days_overdue(date(2024, 5, 2), date(2024, 5, 1)), 0)

    def test_thousands(self):
        self.assertEqual(parse_cents("1,250.50"), 125050)
