#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kernel.h"

/* Borrow the memory of an array.array("f") or a numpy float32 array. */
static int get_floats(PyObject *object, Py_buffer *view, int flags) {
  if (PyObject_GetBuffer(object, view, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) return -1;
  if (strcmp(view->format, "f") == 0) return 0;
  PyBuffer_Release(view);
  PyErr_SetString(PyExc_TypeError, "x and y must be arrays of 32-bit floats");
  return -1;
}

static PyObject *saxpy(PyObject *module, PyObject *args) {
  float a;
  PyObject *x_object, *y_object;
  Py_buffer x, y;
  const char *error;

  if (!PyArg_ParseTuple(args, "fOO", &a, &x_object, &y_object)) return NULL;
  if (get_floats(x_object, &x, PyBUF_SIMPLE) < 0) return NULL;
  if (get_floats(y_object, &y, PyBUF_WRITABLE) < 0) {
    PyBuffer_Release(&x);
    return NULL;
  }
  if (x.len != y.len) {
    PyErr_SetString(PyExc_ValueError, "x and y differ in length");
  } else {
    Py_BEGIN_ALLOW_THREADS
    error = saxpy_on_gpu(a, x.buf, y.buf, x.len / sizeof(float));
    Py_END_ALLOW_THREADS
    if (error) PyErr_Format(PyExc_RuntimeError, "saxpy needs a working CUDA GPU: %s", error);
  }
  PyBuffer_Release(&x);
  PyBuffer_Release(&y);
  if (PyErr_Occurred()) return NULL;
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"saxpy", saxpy, METH_VARARGS, "saxpy(a, x, y): set y to a * x + y, on the GPU."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "saxpy", "y = a * x + y on the GPU.", -1, methods,
};

PyMODINIT_FUNC PyInit_saxpy(void) { return PyModule_Create(&definition); }
