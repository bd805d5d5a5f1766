// C functions that call Python ones. Unlike a ctypes callback, they let an exception through to CuPy's caller.
#include <Python.h>

#include <array>
#include <utility>

namespace {

struct Handler {
  PyObject* function;
  long failure;  // What tells Cython to look for an exception.
  bool returns_object;
};

constexpr int MOST_HANDLERS = 64;
Handler handlers[MOST_HANDLERS];
int count;
bool stopped;

// On x86-64 every integer or pointer takes one word, and reading more arguments than were passed is harmless.
template <int slot>
long call(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k) {
  const Handler& handler = handlers[slot];
  if (stopped) return handler.returns_object ? long(Py_NewRef(Py_None)) : 0;
  PyObject* result = PyObject_CallFunction(handler.function, "lllllllllll", a, b, c, d, e, f, g, h, i, j, k);
  if (!result) return handler.failure;
  if (handler.returns_object) return long(result);
  long value = PyLong_AsLong(result);
  Py_DECREF(result);
  return value;
}

template <int... slots>
constexpr auto calls(std::integer_sequence<int, slots...>) {
  return std::array{call<slots>...};
}

}  // namespace

extern "C" void* entry_point(PyObject* function, long failure, bool returns_object) {
  handlers[count] = {Py_NewRef(function), failure, returns_object};
  return reinterpret_cast<void*>(calls(std::make_integer_sequence<int, MOST_HANDLERS>()).at(count++));
}

// CuPy goes on freeing things after the handlers' modules are gone.
extern "C" void stop_calling_python() { stopped = true; }
