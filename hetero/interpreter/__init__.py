"""Runs kernel code under CPython with the language's meaning, for `serial` and for derivatives."""
