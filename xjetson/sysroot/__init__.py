"""From a lock to a tree."""
