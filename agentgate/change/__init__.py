"""A change in a git repository as a source.

`GitChange` (git_change.py) is a folder with some computed files added. Git says which files differ (repository.py),
parsers say what each declares (declarations.py), JUnit XML says how the tests ran (junit.py), and facts.py
writes it down.
"""
