import unittest

from invoicing.parsing import parse_cents


class ParseTest(unittest.TestCase):
    def test_price(self):
        self.assertEqual(parse_cents("19.99"), 1999)

    def test_one_decimal(self):
        self.assertEqual(parse_cents("8.2"), 820)

    def test_refund(self):
        self.assertEqual(parse_cents("-0.57"), -57)
