"""Debian's copies of the projects that TensorFlow Lite 2.14 pins, as near in date as it has."""

from support.cache import cached
from support.debian_sources import pool_file

ARCHIVES = {
    "abseil-cpp": (
        "a/abseil/abseil_20220623.1.orig.tar.gz",
        "abfe2897f3a30edaa74bc34365afe3c2a3cd012091a97dc7e008f7016adcd5fe",
    ),
    "cpuinfo": (
        "c/cpuinfo/cpuinfo_0.0~git20250327.39ea79a.orig.tar.xz",
        "2a10028948f7f0663c56cc34405484391ee3d7ccdf09fe51d73897937b99d9d4",
    ),
    "eigen": (
        "e/eigen3/eigen3_3.4.0.orig.tar.bz2",
        "b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626",
    ),
    "farmhash": (
        "f/farmhash/farmhash_0~git20190513.0d859a8.orig.tar.xz",
        "e2fc97337d22a598d1b35697c20a9a9c638abccff2793e2cab12d01eec5bc496",
    ),
    "fft2d": (
        "o/oourafft/oourafft_1.0.orig.tar.gz",
        "5f4dabc2ae21e1f537425d58a49cdca1c49ea11db0d6271e2a4b27e9697548eb",
    ),
    "flatbuffers": (
        "f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz",
        "0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b",
    ),
    "fp16": (
        "f/fp16/fp16_0.0~git20200514.4dfe081.orig.tar.xz",
        "7d7782b37b74136e0e12593a2a93ccbe7db831f4374cc408e44623d9b708b54e",
    ),
    "fxdiv": (
        "f/fxdiv/fxdiv_0.0~git20200417.b408327.orig.tar.xz",
        "7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b",
    ),
    "gemmlowp": (
        "g/gemmlowp/gemmlowp_0.0~git20211220.e844ffd.orig.tar.xz",
        "b43ad962deaa41ba6727888a48ecf4dad181a70fcdd82505d9dbdcc8388a98e7",
    ),
    "psimd": (
        "p/psimd/psimd_0.0~git20200517.072586a.orig.tar.xz",
        "32bbce81289866e3419e36cab6541bbddb6d45d3db10a7dcd2598dc9d0c8c6f4",
    ),
    "pthreadpool": (
        "p/pthreadpool/pthreadpool_0.0~git20240616.560c60d.orig.tar.xz",
        "4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708",
    ),
    "ruy": (
        "r/ruy/ruy_0.0.0~git20230215.21a85fe.orig.tar.xz",
        "717877afeb179f922724bafb2d26336723589a197825380900d4d706cba9f23c",
    ),
    "xnnpack": (
        "x/xnnpack/xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz",
        "90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99",
    ),
}


def stand_ins():
    """The name of each download of the recipe -> an archive or a folder for `--override`."""
    found = {name: pool_file(f"pool/main/{path}", sha) for name, (path, sha) in ARCHIVES.items()}
    # Lite includes none of its headers, but CMake looks for its licence.
    found["ml_dtypes"] = cached("no-ml_dtypes", lambda folder: (folder / "LICENSE").touch())
    return found
