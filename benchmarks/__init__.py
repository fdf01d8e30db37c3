"""Time fastmetrics beside its peers. Run `python -m benchmarks --help`."""
