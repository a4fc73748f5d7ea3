"""Recipes and wheels."""

WHEELHOUSE_LIST = "wheelhouse.txt"
