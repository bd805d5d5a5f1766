// Runs a kernel on the CPU. The threads of a block take turns, each until its next barrier.
#include <sys/mman.h>
#include <xmmintrin.h>

#include <cstdint>
#include <cstring>

#include "../include/threads.h"

Dimensions threadIdx, blockIdx, blockDim, gridDim;
char lane_values[MOST_THREADS][16];

// Saves this stack in `from`, and goes on where `to` left off. swapcontext would make a system call each time.
extern "C" void switch_stacks(void** from, void* to);
asm(R"(
  .text
switch_stacks:
  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
  ret
)");

namespace {

constexpr int SAVED_REGISTERS = 6;
// Not a power of two, so that the stacks do not compete for the same lines of the cache.
constexpr size_t STACK_BYTES = 32768 + 192;
constexpr unsigned FLUSH_SUBNORMALS = 0x8040;

enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, FINISHED };
// As in kernels.py.
enum Schedule { ONE_THREAD, THREAD_AFTER_THREAD, BARRIER_TO_BARRIER };

struct Thread {
  void* stack;
  State state;
};

Thread threads[MOST_THREADS];
Thread* running;
void* scheduler;
void (*kernel)(void**);
void** arguments;
bool backwards;

void pause(State state) {
  running->state = state;
  switch_stacks(&running->stack, scheduler);
}

void thread_main() {
  kernel(arguments);
  pause(FINISHED);
}

void become(unsigned thread) {
  threadIdx = {thread % blockDim.x, thread / blockDim.x % blockDim.y, thread / blockDim.x / blockDim.y};
}

unsigned in_order(unsigned place, unsigned count) { return backwards ? count - 1 - place : place; }

// Lets the threads in this state go on, and tells whether there were any.
bool release(State state, unsigned first, unsigned count) {
  bool any = false;
  for (Thread* thread = threads + first; thread < threads + first + count; ++thread) {
    if (thread->state != state) continue;
    thread->state = READY;
    any = true;
  }
  return any;
}

void run_warp(unsigned first, unsigned count) {
  do {
    for (unsigned place = 0; place < count; ++place) {
      unsigned thread = first + in_order(place, count);
      running = threads + thread;
      if (running->state != READY) continue;
      become(thread);
      switch_stacks(&scheduler, running->stack);
    }
  } while (release(AT_WARP_BARRIER, first, count));
}

void run_with_barriers(unsigned count) {
  static char* stacks = static_cast<char*>(
      mmap(nullptr, MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (unsigned thread = 0; thread < count; ++thread) {
    void** top = reinterpret_cast<void**>(stacks + (thread + 1) * STACK_BYTES);
    top[-2] = reinterpret_cast<void*>(thread_main);  // The first switch returns to here.
    threads[thread] = {top - 2 - SAVED_REGISTERS, READY};
  }
  unsigned warps = (count + warpSize - 1) / warpSize;
  do {
    for (unsigned place = 0; place < warps; ++place) {
      unsigned first = in_order(place, warps) * warpSize;
      run_warp(first, count - first < warpSize ? count - first : warpSize);
    }
  } while (release(AT_BLOCK_BARRIER, 0, count));
}

void run_without_barriers(unsigned count) {
  for (unsigned place = 0; place < count; ++place) {
    become(in_order(place, count));
    kernel(arguments);
  }
}

}  // namespace

void __syncthreads() { pause(AT_BLOCK_BARRIER); }
void __syncwarp(unsigned) { pause(AT_WARP_BARRIER); }

// `sizes` holds the grid's and then the block's.
extern "C" void launch(const Kernel* compiled, void** values, const Dimensions* sizes, Schedule schedule,
                       bool reversed, bool flushes) {
  kernel = compiled->entry, arguments = values, backwards = reversed;
  gridDim = schedule == ONE_THREAD ? Dimensions{1, 1, 1} : sizes[0];
  blockDim = schedule == ONE_THREAD ? Dimensions{1, 1, 1} : sizes[1];
  unsigned settings = _mm_getcsr(), count = blockDim.x * blockDim.y * blockDim.z;
  if (flushes) _mm_setcsr(settings | FLUSH_SUBNORMALS);
  for (uint64_t block = 0; block < uint64_t(gridDim.x) * gridDim.y * gridDim.z; ++block) {
    blockIdx = {unsigned(block % gridDim.x), unsigned(block / gridDim.x % gridDim.y),
                unsigned(block / gridDim.x / gridDim.y)};
    // NaN, so that reading shared memory before writing it shows.
    std::memset(compiled->shared_start, 0xFF, compiled->shared_end - compiled->shared_start);
    schedule == BARRIER_TO_BARRIER ? run_with_barriers(count) : run_without_barriers(count);
  }
  _mm_setcsr(settings);
}
