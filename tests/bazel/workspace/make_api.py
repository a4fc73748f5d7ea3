"""Writes the package's module from what the library that was just built answers."""

import ctypes
import os
import sys

import rehearsal_helper

answer = ctypes.CDLL(os.path.abspath(sys.argv[1])).generated()
print(f"ANSWER = {answer}  # helper {rehearsal_helper.version}")
