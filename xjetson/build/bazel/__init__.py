"""Running an x86 Bazel in the root."""
