"""From settings to folders on disk: prepare runs, play them, and publish their reports."""
