cc_binary(
    name = "scale",
    srcs = ["main.cc"],
    linkopts = ["-lz"],
    deps = ["//gpu"],
)

# A tool that runs during the build has to be the host's.
cc_binary(
    name = "generator",
    srcs = ["generator.cc"],
)

genrule(
    name = "generated",
    outs = ["generated.txt"],
    cmd = "$(location :generator) > $@",
    tools = [":generator"],
)
