"""APT's formats: signed indexes, dependencies and .deb files."""
