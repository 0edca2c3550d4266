"""The SQLite database: the only truth about a run."""
