// The kernels as a Python module. Arrays arrive by the buffer protocol, so building needs no NumPy.
// It keeps to the stable ABI of Python 3.11.

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

#include "kernels.hpp"

// The allocator that tracemalloc sees and that needs no interpreter lock is outside that ABI, so we count.
static std::atomic<std::size_t> scratch_bytes{0}, most_scratch_bytes{0};

void* arraypca::allocate(std::size_t bytes) {
  void* const memory = std::malloc(bytes);
  if (!memory) return nullptr;
  const std::size_t held = scratch_bytes += bytes;
  std::size_t most = most_scratch_bytes;
  while (most < held && !most_scratch_bytes.compare_exchange_weak(most, held)) continue;
  return memory;
}

void arraypca::release(void* memory, std::size_t bytes) {
  scratch_bytes -= bytes;
  std::free(memory);
}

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
  const char* text = PyUnicode_AsUTF8AndSize(object, nullptr);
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
    // The headers of Python 3.12 make a Py_RETURN_NONE that miscounts references on 3.11.
    return Py_BuildValue("");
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

PyObject* take_scratch_peak(PyObject*, PyObject*) {
  return PyLong_FromSize_t(most_scratch_bytes.exchange(scratch_bytes));
}

PyMethodDef methods[] = {
    {"run", run, METH_VARARGS, "run(instruction_set, kernel, *arrays), without the interpreter lock."},
    {"instruction_sets", instruction_sets, METH_NOARGS,
     "Those that run here, fastest first, between spaces."},
    {"take_scratch_peak", take_scratch_peak, METH_NOARGS, "The most bytes held since the last call."},
    {nullptr, nullptr, 0, nullptr},
};

PyModuleDef_Slot slots[] = {
#if defined(Py_GIL_DISABLED)
    // Calls share nothing but the two counters.
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, nullptr},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "_compiled",
                          "The compiled kernels.",
                          0,
                          methods,
                          slots,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__compiled() { return PyModuleDef_Init(&definition); }
