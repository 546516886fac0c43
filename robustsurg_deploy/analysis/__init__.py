"""A whole recording's results in; measures, tables and a page out."""
