"""Report and verdict."""
