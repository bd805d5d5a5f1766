// The kernels as a program, so that they can run under sanitizers or an emulator. driver.py is the other end.
//
// It first writes its instruction sets on a line. A request is a line "set kernel count", then for each array a
// line of its layout and its bytes. The answer is a line, empty unless there was an error, and the bytes again.

#include <cstdlib>
#include <iostream>
#include <memory>

#include "kernels.hpp"

// Aligned, so that scratch space ends exactly where its allocation does, and an overrun is seen.
void* arraypca::allocate(std::size_t bytes) {
  void* memory;
  return posix_memalign(&memory, 64, bytes) ? nullptr : memory;
}
void arraypca::release(void* memory, std::size_t) { std::free(memory); }

struct Bytes {
  std::unique_ptr<char[]> memory;
  arraypca::Index misalignment, size;

  char* begin() const { return memory.get() + misalignment; }
};

int main() {
  for (const std::string& name : arraypca::instruction_sets()) std::cout << name << ' ';
  std::cout << std::endl;
  std::string set, kernel;
  for (int count; std::cin >> set >> kernel >> count;) {
    arraypca::Arguments arrays(count);
    std::vector<Bytes> held(count);
    for (int i = 0; i < count; ++i) {
      arraypca::Array& array = arrays[i];
      arraypca::Index kind, first;
      std::cin >> kind >> array.item_bytes >> array.rows >> array.columns >> array.row_stride >>
          array.column_stride >> first >> held[i].misalignment >> held[i].size;
      held[i].memory.reset(new char[held[i].misalignment + held[i].size]);
      std::cin.ignore().read(held[i].begin(), held[i].size);
      array.kind = char(kind);
      array.data = held[i].begin() + first;
    }
    try {
      arraypca::run(set, kernel, arrays);
    } catch (const std::exception& error) {
      std::cout << error.what();
    }
    std::cout << '\n';
    for (const Bytes& bytes : held) std::cout.write(bytes.begin(), bytes.size);
    std::cout.flush();
  }
}
