import unittest
from datetime import date

from invoicing.dates import add_months


class DueDateTest(unittest.TestCase):
    def test_february(self):
        self.assertEqual(add_months(date(2023, 1, 31), 1), date(2023, 2, 28))

    def test_leap_year(self):
        self.assertEqual(add_months(date(2024, 1, 31), 1), date(2024, 2, 29))

    def test_long_month_keeps_its_day(self):
        self.assertEqual(add_months(date(2023, 1, 31), 2), date(2023, 3, 31))
