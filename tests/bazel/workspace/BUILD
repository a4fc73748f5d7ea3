load("//:pins.bzl", "AARCH64")

config_setting(
    name = "cpu",
    values = {"cpu": "aarch64"},
)

cc_library(
    name = "squares",
    srcs = ["squares.cc"],
    deps = ["@inner"],
)

cc_binary(
    name = "generator",
    srcs = ["generator.cc"],
    # What LLVM's build picks its target by. There is no branch for x86.
    copts = select({AARCH64: []}),
    deps = [":squares"],
)

genrule(
    name = "generated",
    outs = ["table.cc"],
    cmd = "$(location :generator) > $@",
    tools = [":generator"],
)

genrule(
    name = "kernel",
    srcs = ["kernel.cu.cc"],
    outs = ["kernel.pic.o"],
    cmd = "$(NVCC) -x cu -Xcompiler -fPIC -c $< -o $@",
)

cc_binary(
    name = "librehearsal.so",
    srcs = glob(["parts/*.cc"]) + [
        "kernel.pic.o",
        "table.cc",
    ],
    linkopts = [
        "-L/usr/local/cuda/lib64",
        "-lcudart",
    ],
    linkshared = True,
    deps = [":squares"],
)

genrule(
    name = "api",
    srcs = [
        "make_api.py",
        ":librehearsal.so",
    ],
    outs = ["__init__.py"],
    cmd = "$(PYTHON) $(SRCS) > $@",
)

sh_binary(
    name = "package",
    srcs = ["package.sh"],
    data = [
        "__init__.py",
        "make_wheel.py",
        ":librehearsal.so",
    ],
)
