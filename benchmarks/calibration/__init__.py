"""How often a rule that is just broken gets a certificate. Run `python -m benchmarks.calibration --help`."""
