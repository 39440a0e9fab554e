"""Costs beside their baselines. Run `make bench`."""
