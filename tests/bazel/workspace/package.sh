#!/usr/bin/env bash
set -eu
cd "$0.runfiles/rehearsal"
exec "$PYTHON_BIN_PATH" make_wheel.py "$1"
