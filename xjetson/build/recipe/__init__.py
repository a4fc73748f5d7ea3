"""Building a project from a recipe."""
