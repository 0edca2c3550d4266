"""`arena seeds draft`: seeds that a chat model writes for a policy."""
