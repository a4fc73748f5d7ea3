"""Diagnosis of build, install and import logs."""

from xjetson.explain.diagnosis import Diagnosis, Reading, diagnose, first_error, read_log

__all__ = ["Diagnosis", "Reading", "diagnose", "first_error", "read_log"]
