// As much of CUDA C++ as CuPy's kernels and ours use, for g++.
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include <initializer_list>
#include <type_traits>
#include <utility>

#include "threads.h"

#define __CUDACC_VER_MAJOR__ 12
#define __host__
#define __device__
#define __global__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after another, so they can all use the same memory.
#define __shared__ static __attribute__((section("shared")))
extern char __start_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_shared[] __attribute__((weak, visibility("hidden")));

inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }

template <class A, class B>
using Number = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, std::common_type_t<A, B>>;

// As on a card, a NaN loses to any number.
template <class A, class B>
Number<A, B> min(A a, B b) {
  return a < b || b != b ? a : b;
}
template <class A, class B>
Number<A, B> max(A a, B b) {
  return a > b || b != b ? a : b;
}

template <class T, class U>
T atomicAdd(T* place, U value) {
  return std::exchange(*place, *place + value);
}

inline int own_lane() { return threadIdx.x % warpSize; }

template <class T>
T __shfl_sync(unsigned, T value, int lane, int = warpSize) {
  memcpy(lane_values[threadIdx.x], &value, sizeof value);
  __syncwarp();
  if (lane >= 0 && lane < warpSize)
    memcpy(&value, lane_values[threadIdx.x - own_lane() + lane], sizeof value);
  __syncwarp();
  return value;
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, int distance, int = warpSize) {
  return __shfl_sync(mask, value, own_lane() - distance);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, int distance, int = warpSize) {
  return __shfl_sync(mask, value, own_lane() + distance);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int = warpSize) {
  return __shfl_sync(mask, value, own_lane() ^ bits);
}

// The driver passes a kernel the address of each argument.
template <class... Parameters, size_t... places>
void call_with(void (*kernel)(Parameters...), void** arguments, std::index_sequence<places...>) {
  kernel(*static_cast<Parameters*>(arguments[places])...);
}
template <class... Parameters>
void call_with(void (*kernel)(Parameters...), void** arguments) {
  call_with(kernel, arguments, std::index_sequence_for<Parameters...>());
}

// Most of CuPy's kernels begin with these, which compile much faster as part of this precompiled header.
#include <cupy/math_constants.h>
#include <cupy/carray.cuh>
#include <cupy/complex.cuh>
