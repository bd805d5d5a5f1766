// One source, compiled once for each instruction set, and the choice among them at run time.
//
// Only the code between the pragmas uses the newer instructions, so this loads on any processor. For that to
// hold, the files included there include no system header: its inline functions would be shared by all sets.

#include "kernels.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "memory.hpp"

// On Windows, GCC spills wide vectors to a stack that it has not aligned for them (its bug 54412).
#if defined(__x86_64__) && !defined(ARRAYPCA_VECTOR_BYTES) && (defined(__clang__) || !defined(_WIN32))
#define HAS_AVX
#include "x86_features.hpp"
#endif

#define PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define BEGIN_TARGET(features) \
  PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC push_options) PRAGMA(GCC target(features))
#define END_TARGET PRAGMA(GCC pop_options)
#endif

// A tile stays in registers only if its loops are unrolled and its functions inlined.
#define UNROLLED PRAGMA(GCC unroll 32)
#define INLINED inline __attribute__((always_inline))

namespace arraypca {
namespace {

#if defined(ARRAYPCA_VECTOR_BYTES)
// For tests: the vectors and tiles of a set that the machine lacks, carried out in its plain instructions.
namespace baseline {
constexpr int kVectorBytes = ARRAYPCA_VECTOR_BYTES, kRegisters = 32;
#include "entries.hpp"
}  // namespace baseline
#else
namespace baseline {
constexpr int kVectorBytes = 16, kRegisters = 16;
#include "entries.hpp"
}  // namespace baseline
#endif

#if defined(HAS_AVX)
BEGIN_TARGET("avx2,fma")
namespace avx2 {
constexpr int kVectorBytes = 32, kRegisters = 16;
#include "entries.hpp"
}  // namespace avx2
END_TARGET

BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")
namespace avx512 {
constexpr int kVectorBytes = 64, kRegisters = 32;
#include "entries.hpp"
}  // namespace avx512
END_TARGET
#endif

#if defined(__aarch64__)
namespace neon {  // Every 64-bit Arm processor has it.
constexpr int kVectorBytes = 16, kRegisters = 32;
#include "entries.hpp"
}  // namespace neon
#endif

struct InstructionSet {
  const char* name;
  void (*run)(const std::string&, const Arguments&);
};

std::vector<InstructionSet> find_usable() {
  std::vector<InstructionSet> found;
#if defined(HAS_AVX)
  const X86Features features = x86_features();
  if (features.avx512) found.push_back({"avx512", avx512::run});
  if (features.avx2) found.push_back({"avx2", avx2::run});
#endif
#if defined(__aarch64__)
  found.push_back({"neon", neon::run});
#endif
  found.push_back({"baseline", baseline::run});
  return found;
}

const std::vector<InstructionSet>& usable() {
  static const std::vector<InstructionSet> sets = find_usable();
  return sets;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : usable()) names.push_back(set.name);
  return names;
}

void run(const std::string& instruction_set, const std::string& kernel, const Arguments& arguments) {
  for (const InstructionSet& set : usable()) {
    if (instruction_set == set.name) return set.run(kernel, arguments);
  }
  throw std::invalid_argument("This processor cannot run the instruction set " + instruction_set + ".");
}

}  // namespace arraypca
