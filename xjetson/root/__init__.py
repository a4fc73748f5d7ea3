"""Entering a root."""
