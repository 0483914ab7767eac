"""The workloads of benchmarks/compare.py, and one module for each way to write them.

A module `in_NAME` has `JOBS`, which maps the names of the workloads that suit it to functions from
a `Task` to a `harness.Contender`. Only a worker process imports one.
"""
