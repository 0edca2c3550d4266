"""The `arena` command: its entry point, and one module for each of the core's commands."""
