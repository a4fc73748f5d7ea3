"""Compilers and their export formats."""
