// What a compiled kernel and the scheduler share.
#pragma once

constexpr int warpSize = 32, MOST_THREADS = 1024;

struct Dimensions {
  unsigned x, y, z;
};

struct Kernel {
  void (*entry)(void** arguments);
  char *shared_start, *shared_end;
};

extern Dimensions threadIdx, blockIdx, blockDim, gridDim;
// Where the threads of a warp leave values for each other.
extern char lane_values[MOST_THREADS][16];

void __syncthreads();
void __syncwarp(unsigned mask = 0);
