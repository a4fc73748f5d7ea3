load("@xjetson//:cuda.bzl", "cuda_library")

cuda_library(
    name = "gpu",
    srcs = [
        "scale.cu",
        "times.cuh",
    ],
    hdrs = ["scale.h"],
    nvcc_opts = ["--use_fast_math"],
    visibility = ["//visibility:public"],
)
