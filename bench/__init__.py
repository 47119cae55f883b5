"""Benchmarks. `race` times segops, its peers and the memory floor; `report` judges the times."""
