"""The SQL of every query that reads a table.

sqlglot quotes the names and constants. They are joined as text, since building and printing a
syntax tree for each table would cost more than its scan.
"""
