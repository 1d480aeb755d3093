"""Sluicegate's benchmarks. `bench/run.py` is the way in."""
