"""Which of many parts matter, from one experiment in which every trial informs on every part.

`design` and `schedule` load without SciPy or pandas, so nothing is imported here.
"""
