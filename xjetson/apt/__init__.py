"""Signed indexes, resolving and .deb files."""
