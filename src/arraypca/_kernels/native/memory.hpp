// Scratch space, and checked access to the caller's arrays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "kernels.hpp"

namespace arraypca {

constexpr Index kCacheLine = 64;

constexpr Index ceiling(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index rounded_up(Index value, Index step) { return ceiling(value, step) * step; }

// Zeroed values that begin on a cache line.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count) : bytes_(count * sizeof(T) + kCacheLine), memory_(allocate(bytes_)) {
    if (!memory_) throw std::bad_alloc();
    const Index address = reinterpret_cast<std::uintptr_t>(memory_) % kCacheLine;
    values_ = reinterpret_cast<T*>(static_cast<char*>(memory_) + kCacheLine - address);
    std::memset(static_cast<void*>(values_), 0, count * sizeof(T));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { release(memory_, bytes_); }

  operator T*() const { return values_; }

 private:
  std::size_t bytes_;
  void* memory_;
  T* values_;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
bool holds(const Array& array) {
  return array.kind == (std::is_same_v<T, bool> ? 'b' : 'f') && array.item_bytes == sizeof(T);
}

// The values of a C-ordered array that must have this type and shape.
template <class T>
T* contiguous(const Array& array, Index rows, Index columns) {
  constexpr Index size = sizeof(T);
  require(holds<T>(array) && array.rows == rows && array.columns == columns,
          "A kernel's argument has the wrong type or shape.");
  require((columns < 2 || array.column_stride == size) && (rows < 2 || array.row_stride == columns * size) &&
              reinterpret_cast<std::uintptr_t>(array.data) % alignof(T) == 0,
          "A kernel's argument is not contiguous and aligned.");
  return reinterpret_cast<T*>(array.data);
}

// The same for a vector that may be left out, which gives null.
template <class T>
const T* optional(const Array& array, Index length) {
  return array.kind ? contiguous<T>(array, 1, length) : nullptr;
}

// A rectangle of a matrix, clamped to its edges.
inline Array part_of(const Array& array, Index row, Index rows, Index column, Index columns) {
  Array part = array;
  part.rows = std::clamp<Index>(array.rows - row, 0, rows);
  part.columns = std::clamp<Index>(array.columns - column, 0, columns);
  if (part.rows && part.columns) part.data += row * array.row_stride + column * array.column_stride;
  return part;
}

inline Array transposed(Array array) {
  std::swap(array.rows, array.columns);
  std::swap(array.row_stride, array.column_stride);
  return array;
}

// Whether the values of a column lie closer together than those of a row.
inline bool by_columns(const Array& array) {
  if (array.rows < 2 || array.columns < 2) return array.rows > 1;
  return std::abs(array.row_stride) < std::abs(array.column_stride);
}

// One past the last byte of an array that is not empty.
inline const char* end_of(const Array& array) {
  return array.data + std::max<Index>(0, (array.rows - 1) * array.row_stride) +
         std::max<Index>(0, (array.columns - 1) * array.column_stride) + array.item_bytes;
}

// Asks for a rectangle a few cache lines at a time, to read it while the one before is multiplied.
class Prefetcher {
 public:
  Prefetcher(const Array& rectangle, Index steps) {
    const Array next = by_columns(rectangle) ? transposed(rectangle) : rectangle;
    if (!next.rows || !next.columns || next.column_stride <= 0 || next.column_stride > kCacheLine) return;
    address_ = start_ = reinterpret_cast<std::uintptr_t>(next.data);
    stride_ = next.row_stride;
    length_ = next.columns * next.column_stride;
    stretches_ = next.rows;
    if (stride_ == length_) length_ *= std::exchange(stretches_, 1);
    length_ += kCacheLine - 1;  // A stretch can begin anywhere in a line.
    lines_a_step_ = ceiling(stretches_ * ceiling(length_, kCacheLine), steps);
  }

  __attribute__((always_inline)) void step() {
    for (Index line = 0; line < lines_a_step_ && stretches_; ++line) {
      __builtin_prefetch(reinterpret_cast<const void*>(address_), 0, 2);
      address_ += kCacheLine;
      if (Index(address_ - start_) >= length_) {
        address_ = start_ += stride_;
        --stretches_;
      }
    }
  }

 private:
  std::uintptr_t start_ = 0, address_ = 0;
  Index stride_ = 0, length_ = 0, stretches_ = 0, lines_a_step_ = 0;
};

}  // namespace arraypca
