"""`explain` on a 500 MB build log in colour, against GNU grep looking for the same faults.

The log is real gcc warnings between progress lines in Bazel's form, and its one cause is at the
end. grep gets the easier job: the rules' literal phrases alone, and no colour code splits them.
"""

import subprocess
from pathlib import Path

from measure import XJETSON, Row, timed

from xjetson.explain.rules import rules
from xjetson.explain.scan import phrase

LOG_BYTES = 500_000_000
SOURCE = """
#include <map>
#include <string>
#include <vector>
[[deprecated("use Status")]] int error_code(int signal);
template <class T> int count(const std::vector<T>& all, int limit) {
  int unused;
  for (int i = 0; i < all.size(); ++i) if (i == limit) return error_code(i);
}
int main() { return count(std::vector<std::map<std::string, int>>(), 3); }
"""


def write_log(path: Path) -> None:
    gcc = ["g++", "-Wall", "-Wextra", "-fdiagnostics-color=always", "-fsyntax-only", "-xc++", "-"]
    warnings = subprocess.run(gcc, input=SOURCE.encode(), capture_output=True, check=True).stderr
    block = b"".join(
        b"\r\x1b[1A\x1b[K\x1b[32m[%d / 19,400]\x1b[0m Compiling tensorflow/core/kernels/op_%d.cc; "
        b"%ds local\n%s" % (step, step, step % 90, b"" if step % 10 else warnings)
        for step in range(5000)
    )
    with path.open("wb") as log:
        while log.tell() < LOG_BYTES:
            log.write(block)
        log.write(b"gcc: internal compiler error: Killed (program cc1plus)\n")


def run(scratch: Path) -> list[Row]:
    log, phrases = scratch / "build.log", scratch / "phrases"
    write_log(log)
    causes = [rule for rule in rules() if rule.cause]
    phrases.write_text("".join(f"{phrase(p)}\n" for rule in causes for p in rule.match))
    ours = timed([*XJETSON, "explain", log], repeat=3)
    grep = timed(["env", "LC_ALL=C", "grep", "-aFin", "-m1", "-f", phrases, log], repeat=2)
    log.unlink()
    return [Row("the cause at the end of a 500 MB log", ours, "grep -Fi", grep)]
