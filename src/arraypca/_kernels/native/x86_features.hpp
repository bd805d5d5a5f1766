// Which of our instruction sets this processor has, and its operating system allows.
//
// It asks the processor itself. __builtin_cpu_supports reads a table that the compiler's runtime must fill in
// first, and that of Zig's Clang on Windows stays empty.
#pragma once

#include <cpuid.h>

namespace arraypca {

struct X86Features {
  bool avx2 = false, avx512 = false;
};

inline X86Features x86_features() {
  const auto has = [](unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; };
  unsigned eax, ebx, ecx, edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has(ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) return {};
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return {};
  // The registers that the system saves when it switches threads: XMM and YMM; and for AVX-512, the masks and
  // all of ZMM.
  constexpr unsigned kAvxState = 0x06, kAvx512State = 0xe0;
  unsigned saved;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  const bool avx2 = has(ebx, bit_AVX2) && has(saved, kAvxState);
  const unsigned wide = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
  return {avx2, avx2 && has(ebx, wide) && has(saved, kAvx512State)};
}

}  // namespace arraypca
