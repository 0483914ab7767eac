"""A package, so that tests can share helpers and `python -m tests.fuzz` finds this folder."""
