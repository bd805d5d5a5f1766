// Checks and counts each access to device memory. A watched kernel is compiled for the thread sanitizer, which
// puts a call before every load and store; these functions stand in for the sanitizer's own.
#include <algorithm>
#include <cstdint>
#include <map>

namespace {

// An array up to this size stays in a card's cache, so it counts once however often a kernel goes back to it.
constexpr uint64_t CACHED_BYTES = 1 << 17;
constexpr int RECENT = 8;

struct Allocation {
  uintptr_t start, end;
  int device;
  uint64_t moved[2];  // Read and written.
};

uintptr_t memory_start, memory_bytes, fault;
int current_device;
std::map<uintptr_t, Allocation> by_end;
Allocation nothing;
Allocation* recent[RECENT];
unsigned replaced;

Allocation* holding(uintptr_t address, uint64_t size) {
  auto found = by_end.upper_bound(address);
  bool inside = found != by_end.end() && found->second.start <= address && address + size <= found->first;
  return inside ? &found->second : nullptr;
}

inline void touch(uintptr_t address, uint64_t size, bool written) {
  if (address - memory_start >= memory_bytes) return;
  for (Allocation* known : recent) {
    if (address < known->start || address + size > known->end) continue;
    known->moved[written] += size;
    return;
  }
  Allocation* found = holding(address, size);
  if (found && found->device == current_device) {
    found->moved[written] += size;
    recent[replaced++ % RECENT] = found;
  } else if (!fault) {
    fault = address;
  }
}

}  // namespace

extern "C" {

void set_device_memory(uintptr_t start, uintptr_t bytes) { memory_start = start, memory_bytes = bytes; }

// CuPy's pool reuses memory without telling the runtime, so a new array ends those that were there before.
void add_allocation(uintptr_t start, uint64_t size, uint64_t reserved, int device) {
  auto old = by_end.upper_bound(start);
  while (old != by_end.end() && old->second.start < start + reserved) old = by_end.erase(old);
  by_end[start + size] = {start, start + size, device, {}};
}

// Of the allocation that holds all of these bytes, or -1.
int device_of(uintptr_t address, uint64_t size) {
  Allocation* found = holding(address, size);
  return found ? found->device : -1;
}

void start_watching(int device) {
  current_device = device, fault = 0;
  std::fill(recent, recent + RECENT, &nothing);
}

// The first address that was out of bounds or on another device, or 0.
uintptr_t first_fault() { return fault; }

uint64_t take_bytes_moved() {
  uint64_t total = 0;
  for (auto& [end, allocation] : by_end) {
    uint64_t size = end - allocation.start;
    for (uint64_t& moved : allocation.moved) {
      total += size <= CACHED_BYTES ? std::min(moved, size) : moved;
      moved = 0;
    }
  }
  return total;
}

#define WATCH(size)                                                      \
  void __tsan_read##size(uintptr_t address) { touch(address, size, 0); } \
  void __tsan_write##size(uintptr_t address) { touch(address, size, 1); }
WATCH(1);
WATCH(2);
WATCH(4);
WATCH(8);
WATCH(16);

void __tsan_read_range(uintptr_t address, uint64_t size) { touch(address, size, 0); }
void __tsan_write_range(uintptr_t address, uint64_t size) { touch(address, size, 1); }
void __tsan_init() {}
}
