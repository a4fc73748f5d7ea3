"""Diagnosis of build, install and import logs."""
