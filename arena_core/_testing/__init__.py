"""What `arena_core.testing` is made of."""
