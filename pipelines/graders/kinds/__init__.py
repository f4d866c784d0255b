"""One module for each kind of grader. Its keys stand in `conf/grader/`."""
