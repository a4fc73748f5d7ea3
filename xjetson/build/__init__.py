"""Recipes and wheels."""
