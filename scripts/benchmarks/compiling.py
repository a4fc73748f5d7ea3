"""Compiling in the root, against the same gcc for x86 and the board's own gcc under emulation."""

from measure import XJETSON, Row, timed
from support.roots import DEBIAN_12, debian_packages

SOURCES = {
    "regex.cc": """#include <regex>
        bool is_version(const std::string& s) { return std::regex_match(s, std::regex("[0-9.]+")); }
    """,
    "tables.cc": """#include <algorithm>
        #include <map>
        #include <random>
        #include <sstream>
        #include <unordered_map>
        template <class T> std::string histogram(int n) {
          std::mt19937 engine; std::normal_distribution<T> normal; std::vector<T> values(n);
          for (auto& value : values) value = normal(engine);
          std::stable_sort(values.begin(), values.end());
          std::map<T, std::unordered_map<int, T>> bins; std::ostringstream text;
          for (T value : values) text << (bins[value][n] += value);
          return text.str();
        }
        template std::string histogram<float>(int);
        template std::string histogram<double>(int);
    """,
}
ROUNDS = 3
COMPILE = f"-O2 -c {' '.join([*SOURCES] * ROUNDS)}"


def run(scratch):
    for name, text in SOURCES.items():
        (scratch / name).write_text(text)
    for arch in ("amd64", "arm64"):
        folder = debian_packages(f"gcc-11-{arch}", "bookworm", arch, ["g++-11"])
        timed(["cp", "-a", folder, scratch / arch])
    in_root = [*XJETSON, "run", *DEBIAN_12, "--"]
    timed([*in_root, "true"], cwd=scratch)

    def own(arch, triple):
        """That architecture's own g++, from the same packages' versions."""
        return (
            f"PATH=$PWD/{arch}/usr/bin:$PATH LD_LIBRARY_PATH=$PWD/{arch}/usr/lib/{triple} "
            f"g++-11 --sysroot=$PWD/{arch} {COMPILE}"
        )

    ours = timed([*in_root, "sh", "-c", f"g++ {COMPILE}"], cwd=scratch, repeat=2)
    native = timed(["sh", "-c", own("amd64", "x86_64-linux-gnu")], cwd=scratch, repeat=2)
    yield Row("compile C++ with `run`", ours, "native x86 g++", native, "cpu")
    emulated = timed([*in_root, "sh", "-c", own("arm64", "aarch64-linux-gnu")], cwd=scratch)
    yield Row("compile C++ with `run`", ours, "the board's g++ under qemu", emulated, "cpu")
    proot = {"XJETSON_BACKEND": "proot"}
    ours = timed([*in_root, "sh", "-c", f"g++ {COMPILE}"], cwd=scratch, env=proot, repeat=2)
    yield Row("the same through proot", ours, "native x86 g++", native, "cpu")
