"""Controls, tests, notes, verdicts and answers. Numbers go in and words come out; no file is read."""
