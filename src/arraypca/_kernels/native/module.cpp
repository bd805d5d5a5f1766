// The kernels as a Python module. Arrays arrive by the buffer protocol, so building needs no NumPy.

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <cstring>
#include <new>
#include <stdexcept>

#include "kernels.hpp"

// Python's raw allocator needs no interpreter lock, and tracemalloc sees it.
void* arraypca::allocate(std::size_t bytes) { return PyMem_RawMalloc(bytes); }
void arraypca::release(void* memory) { PyMem_RawFree(memory); }

namespace {

struct PythonError {};

char kind_of(const char* format) {
  const char* const own_byte_order = PY_LITTLE_ENDIAN ? "@=^<" : "@=^>!";
  if (*format && std::strchr(own_byte_order, *format)) ++format;
  if (std::strlen(format) == 1) {
    if (*format == '?') return 'b';
    if (std::strchr("bhilq", *format)) return 'i';
    if (std::strchr("BHILQ", *format)) return 'u';
    if (std::strchr("efd", *format)) return 'f';
  }
  throw std::invalid_argument("A kernel takes only real numbers in the machine's byte order.");
}

// Keeps the arguments' memory in place until the kernel is done.
class Buffers {
 public:
  explicit Buffers(Py_ssize_t most) { views_.reserve(most); }
  ~Buffers() {
    for (Py_buffer& view : views_) PyBuffer_Release(&view);
  }

  arraypca::Array hold(PyObject* object) {
    if (object == Py_None) return {};
    Py_buffer& view = views_.emplace_back();
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) != 0) {
      views_.pop_back();
      throw PythonError();
    }
    char* const data = static_cast<char*>(view.buf);
    const char kind = kind_of(view.format);
    if (view.ndim == 1) return {data, kind, view.itemsize, 1, view.shape[0], 0, view.strides[0]};
    if (view.ndim != 2) throw std::invalid_argument("A kernel takes only vectors and matrices.");
    return {data, kind, view.itemsize, view.shape[0], view.shape[1], view.strides[0], view.strides[1]};
  }

 private:
  std::vector<Py_buffer> views_;
};

std::string text_of(PyObject* object) {
  const char* text = PyUnicode_AsUTF8(object);
  if (!text) throw PythonError();
  return text;
}

PyObject* run(PyObject*, PyObject* given) {
  try {
    const Py_ssize_t count = PyTuple_Size(given);
    if (count < 2)
      throw std::invalid_argument("run takes an instruction set, a kernel's name and its arrays.");
    const std::string set = text_of(PyTuple_GetItem(given, 0)), kernel = text_of(PyTuple_GetItem(given, 1));
    Buffers buffers(count);
    arraypca::Arguments arguments;
    for (Py_ssize_t i = 2; i < count; ++i) arguments.push_back(buffers.hold(PyTuple_GetItem(given, i)));
    // The lock is not taken back in a destructor: while Python exits, that call may unwind the thread.
    std::exception_ptr failure;
    PyThreadState* const state = PyEval_SaveThread();
    try {
      arraypca::run(set, kernel, arguments);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    PyEval_RestoreThread(state);
    if (failure) std::rethrow_exception(failure);
    Py_RETURN_NONE;
  } catch (const PythonError&) {
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
  return nullptr;
}

PyObject* instruction_sets(PyObject*, PyObject*) {
  std::string names;
  for (const std::string& name : arraypca::instruction_sets()) names += name + " ";
  return PyUnicode_FromString(names.c_str());
}

PyMethodDef methods[] = {
    {"run", run, METH_VARARGS, "run(instruction_set, kernel, *arrays), without the interpreter lock."},
    {"instruction_sets", instruction_sets, METH_NOARGS,
     "Those that run here, fastest first, between spaces."},
    {nullptr, nullptr, 0, nullptr},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "_native",
                          "The compiled kernels.",
                          0,
                          methods,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
