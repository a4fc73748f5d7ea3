"""Run the benchmarks and print a Markdown table. Each module here with a `run` is one topic."""

import argparse
import dataclasses
import importlib
import json
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path += [str(HERE.parents[1] / "tests"), str(HERE.parent)]


def main():
    topics = sorted(p.stem for p in HERE.glob("[!_]*.py") if "\ndef run(" in p.read_text())
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"default: all of {', '.join(topics)}")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also append each row here")
    args = parser.parse_args()
    if unknown := set(args.topics) - set(topics):
        parser.error(f"no topic {min(unknown)}")
    print("| case | measure | xjetson | peak memory | alternative | its time | ratio |")
    print("| --- | --- | --: | --: | --- | --: | --: |")
    for topic in args.topics or topics:
        with tempfile.TemporaryDirectory(prefix="xjetson-bench-") as scratch:
            for row in importlib.import_module(topic).run(Path(scratch)):
                ours, rival = getattr(row.ours, row.metric), getattr(row.rival, row.metric)
                print(
                    f"| {row.case} | {row.metric} | {ours:.2f} s | {row.ours.peak_mb:.0f} MB "
                    f"| {row.rival_name} | {rival:.2f} s | {row.ratio:.2f}x |",
                    flush=True,
                )
                if args.json:
                    with args.json.open("a") as file:
                        print(json.dumps({"topic": topic, **dataclasses.asdict(row)}), file=file)


main()
