"""Finding, resolving and downloading Python packages for a target. Nothing here enters a root."""
