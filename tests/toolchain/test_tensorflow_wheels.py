"""Wheels from TensorFlow's real source, built and then used under emulation."""

import json
import shutil
from pathlib import Path

import pytest
from support.cli import xjetson
from support.lite_stand_ins import stand_ins
from support.roots import DEBIAN_12
from support.tensorflow_source import VERSION, tensorflow_archive, tensorflow_tree

pytestmark = pytest.mark.slow

# add.bin computes x + x + x.
RUN_MODEL = """
import json, numpy
from tflite_runtime.interpreter import Interpreter, OpResolverType

results = {}
for kernels in ("AUTO", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"):
    model = Interpreter("add.bin", experimental_op_resolver_type=OpResolverType[kernels])
    model.allocate_tensors()
    (given,), (got,) = model.get_input_details(), model.get_output_details()
    x = numpy.arange(given["shape"].prod(), dtype="float32") / 4 - 7
    model.set_tensor(given["index"], x.reshape(given["shape"]))
    model.invoke()
    results[kernels] = model.get_tensor(got["index"]).ravel().tolist()
print(json.dumps([numpy.__version__, results]))
"""

LOAD_OP = """
import importlib.util, tensorflow as tf
from tensorflow.python.framework import kernels

module = tf.load_op_library(importlib.util.find_spec("add_one_op").origin)
devices = [k.device_type for k in kernels.get_registered_kernels_for_op("AddOne").kernel]
print(module.add_one.__name__, devices)
"""


def test_tflite_runtime_builds_and_computes(tmp_path):
    overrides = [f"--override={name}={path}" for name, path in stand_ins().items()]
    source = ["--source", tensorflow_archive()]
    xjetson("build", "tflite-runtime", *DEBIAN_12, *source, *overrides, cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert wheel.name == f"tflite_runtime-{VERSION}-cp311-cp311-linux_aarch64.whl"

    shutil.copy(tensorflow_tree() / "tensorflow/lite/testdata/add.bin", tmp_path)
    expected = [3 * (index / 4 - 7) for index in range(8 * 8 * 3)]
    for major in "12":
        installs = ["--install", wheel, "--install", f"numpy=={major}.*"]
        run = xjetson("run", *DEBIAN_12, *installs, "--", "python3", "-c", RUN_MODEL, cwd=tmp_path)
        numpy, results = json.loads(run.stdout)
        assert numpy.startswith(f"{major}.")
        assert list(results.values()) == [expected, expected]
        assert "XNNPACK delegate" in run.stderr


def test_the_example_gpu_op_holds_the_boards_code_and_loads(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("gpu_op"), tmp_path / "add-one")
    for source in tensorflow_tree().glob("tensorflow/examples/adding_an_op/cuda_op_kernel.c*"):
        shutil.copy(source, project)
    tensorflow = ["--install", "tensorflow==2.14.0", "--install", "numpy<2"]
    xjetson("build", project, *DEBIAN_12, *tensorflow, cwd=tmp_path)

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    (report,) = json.loads(xjetson("inspect", wheel, *DEBIAN_12, "--json").stdout)["files"]
    assert (report["machines"], report["cubin"]) == (["aarch64"], [72])

    installs = [*tensorflow, "--install", wheel]
    run = xjetson("run", *DEBIAN_12, *installs, "--", "python3", "-c", LOAD_OP, cwd=tmp_path)
    assert run.stdout == "add_one ['GPU']\n"
