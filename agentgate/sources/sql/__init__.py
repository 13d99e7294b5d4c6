"""Sources that a model reads with SQL: tables.py for files, and database.py for SQLite and PostgreSQL.

source.py has their one tool. query.py admits a query, and tells the data in its result from its own constants.
"""
