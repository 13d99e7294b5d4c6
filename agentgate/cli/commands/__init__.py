"""A module for each command of `options.py`, whose `main(options)` gives the exit code."""
