"""Seeded random graphs with dynamic shapes, on which the tuned path, -O0 and the peer must agree.

`python -m random_graphs FIRST_SEED SECONDS`, with `test/python` on `PYTHONPATH`, searches for a
failure. It shrinks each one and saves it in the current folder.
"""
