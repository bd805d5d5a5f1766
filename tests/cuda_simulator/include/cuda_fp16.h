// The toolkit's half-precision type, as far as CuPy's float16 builds on it.
#pragma once

struct __half_raw {
  unsigned short x;
};

struct half {
  _Float16 value;

  half() = default;
  half(__half_raw raw) : value(__builtin_bit_cast(_Float16, raw)) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  half(T number) : value(number) {}

  operator float() const { return value; }
  operator __half_raw() const { return __builtin_bit_cast(__half_raw, value); }
};

inline unsigned short __half_as_ushort(half number) { return __half_raw(number).x; }
inline half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }
