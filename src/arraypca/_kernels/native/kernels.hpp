// What a program that runs the kernels sees of them. Nothing here knows of Python.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace arraypca {

using Index = std::ptrdiff_t;

// Someone else's memory, in the machine's byte order. A vector is a matrix of one row.
struct Array {
  char* data = nullptr;
  // As NumPy's dtype.kind: 'b', 'i', 'u' or 'f'. An argument that is left out has 0.
  char kind = 0;
  Index item_bytes = 0;
  Index rows = 0, columns = 0;
  // In bytes. They may be negative or 0.
  Index row_stride = 0, column_stride = 0;
};

using Arguments = std::vector<Array>;

// The ones that this processor can run, fastest first.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument if the arrays are not what the kernel takes; entries.hpp lists what that is.
void run(const std::string& instruction_set, const std::string& kernel, const Arguments& arguments);

// The program defines these, so that its own accounting of memory sees the kernels' scratch space.
void* allocate(std::size_t bytes);
void release(void* memory, std::size_t bytes);

}  // namespace arraypca
