"""One module for each group of measurements; cli.py names the suites."""
