import unittest

from invoicing.money import split


class SplitTest(unittest.TestCase):
    def test_one_cent_over(self):
        self.assertEqual(split(100, 3), [34, 33, 33])

    def test_several_cents_over(self):
        self.assertEqual(split(103, 4), [26, 26, 26, 25])

    def test_fewer_cents_than_people(self):
        self.assertEqual(split(2, 3), [1, 1, 0])
