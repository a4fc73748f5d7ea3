"""Logs that Jetson users have posted."""

import json

import pytest
from support.cli import shared, xjetson

CASES = [c for c in json.loads(shared("cases", "reports.json").read_text()) if c["kind"] == "log"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_reported_log_gets_its_cause_and_fix(case):
    quote, cause, fix, *_ = xjetson("explain", input=case["input"]).stdout.splitlines()
    assert quote.partition(": ")[2] in case["input"]
    assert cause.startswith("Cause: ") and fix.startswith("Fix: ")
    assert any(words in f"{cause} {fix}".lower() for words in case["expect_any"])
