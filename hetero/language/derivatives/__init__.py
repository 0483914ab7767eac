"""Forward-mode derivatives, by dual numbers.

The front end and the interpreter both run this one package, each through its `Machine`. So they do
the same arithmetic in the same order, and a derivative has the same bits on every backend.
"""
