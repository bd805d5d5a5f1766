// The fused kernels. launching.py defines the types and sizes in capitals, and says how the rows are shared out.
// Sums are made in a fixed order and without atomics, so a result repeats to the last bit.

struct Half {
  unsigned short bits;
};
struct Bfloat {
  unsigned short bits;
};

typedef STORED Stored;
typedef REAL Real;

constexpr bool kSingle = sizeof(Real) == 4;

struct __align__(16) Quad {
  Real at[QUAD];

  __device__ void add(Real factor, const Quad other) {
#pragma unroll
    for (int i = 0; i < QUAD; ++i) at[i] += factor * other.at[i];
  }
};

// Z = (values − anchor − offset) · roots. Any of the last three may be null.
struct Rows {
  const Stored* values;
  const double *anchor, *offset;
  const Real* roots;
  long long n_rows, n_columns, row_step, column_step;
  // A block takes `block_rows` rows of a panel of `width` columns, with `lanes` threads to each column. In
  // shared memory, rows are `pitch` values apart.
  long long block_rows, width, lanes, pitch;
};

template <class T>
__device__ inline Real as_real(T value) {
  return Real(value);
}

__device__ inline Real as_real(float value) { return kSingle ? Real(value) : Real(widened(value)); }

// Decoded here, since the toolkit's header is not always installed where NVRTC looks for it.
__device__ inline Real as_real(Half value) {
  const int exponent = value.bits >> 10 & 31, fraction = value.bits & 1023;
  const float normal = __int_as_float((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
  const float size = exponent ? normal : fraction / 16777216.0f;
  return value.bits >> 15 ? -size : size;
}

// The upper half of a float32. With a plain shift of all its bits, `moments` spills a register on sm_90.
__device__ inline Real as_real(Bfloat value) {
  const float size = __int_as_float((value.bits & 32767) << 16);
  return as_real(value.bits >> 15 ? -size : size);
}

// True also where the float32 difference is subnormal, which CuPy's compiler options flush to 0.
__device__ inline bool differ(float a, float b) {
  return __float_as_int(a) != __float_as_int(b) && (__float_as_int(a) | __float_as_int(b)) & 0x7fffffff;
}
__device__ inline bool differ(double a, double b) { return a != b; }

// A thread's share of the reading: every `lanes`-th row of one column, LOADS of them in each stage. It walks with
// pointers and a count, since the compiler would keep every index that it can work out ahead in a register.
struct Lane {
  const Rows& z;
  long long span, first_row, column;
  // Of the block and of a stage; and this lane's rows that are yet to be centred.
  int rows, stage_rows, remaining;
  int lane, place;
  bool reads, nonzero = false;
  const Stored* next_value;
  const Real* next_root;
  Real anchor, offset;
  double total = 0, squares = 0;
  Stored ahead[LOADS];

  __device__ explicit Lane(const Rows& z) : z(z) {
    const int width = z.width, lanes = z.lanes, panels = (z.n_columns + width - 1) / width;
    // Neighbouring threads read neighbouring memory.
    const bool by_column = z.n_columns > 1 && llabs(z.row_step) < llabs(z.column_step);
    lane = by_column ? threadIdx.x % lanes : threadIdx.x / width;
    place = by_column ? threadIdx.x / lanes : threadIdx.x % width;
    span = blockIdx.x / panels;
    first_row = span * z.block_rows;
    column = (long long)(blockIdx.x % panels) * width + place;
    rows = min(z.block_rows, z.n_rows - first_row);
    stage_rows = lanes * LOADS;
    const bool works = threadIdx.x < width * lanes;
    remaining = works ? (rows - lane + lanes - 1) / lanes : 0;
    reads = works && column < z.n_columns;
    next_value = z.values + (first_row + lane) * z.row_step + column * z.column_step;
    next_root = z.roots + first_row + lane;
    anchor = reads && z.anchor ? Real(z.anchor[column]) : Real(0);
    offset = reads && z.offset ? Real(z.offset[column]) : Real(0);
  }

  // Nothing waits for these loads until `centre`, so they overlap the products in between.
  __device__ void fetch() {
#pragma unroll
    for (int i = 0; i < LOADS; ++i, next_value += z.lanes * z.row_step) {
      if (reads && i < remaining) ahead[i] = *next_value;
    }
  }

  // Sums the fetched values of Z, and hands each to `keep` in turn. Padding columns are 0.
  template <class Keep>
  __device__ void centre(Keep keep) {
    Real stage_total = 0, stage_squares = 0;
#pragma unroll
    for (int i = 0; i < LOADS && i < remaining; ++i, next_root += z.lanes) {
      const Real root = z.roots ? *next_root : Real(1);
      const Real value = reads ? as_real(ahead[i]) : Real(0), centred = (value - anchor) - offset;
      const Real weighted = centred * root;
      nonzero |= offset == 0 ? differ(value, anchor) : centred != 0;
      stage_total += weighted * root;
      stage_squares += weighted * weighted;
      keep(weighted);
    }
    remaining -= LOADS;
    total += stage_total;
    squares += stage_squares;
  }

  // Leaves a stage in shared memory, and starts to fetch the next.
  __device__ void share(Quad* shared) {
    __syncthreads();  // The stage before this one is finished with.
    int slot = lane * int(z.pitch) + place;
    centre([&](Real value) { (&shared->at[0])[slot] = value, slot += int(z.lanes * z.pitch); });
    __syncthreads();
    fetch();
  }

  // `sums` has the shape (spans × lanes, kinds, columns). The kinds are total, nonzero and perhaps squares.
  __device__ void write_sums(double* sums, int kinds) const {
    if (!reads) return;
    sums += (span * z.lanes + lane) * kinds * z.n_columns + column;
    sums[0] = total;
    sums[z.n_columns] = nonzero;
    if (kinds > 2) sums[2 * z.n_columns] = squares;
  }
};

// Column sums and squares of Z, at any width; and Z itself in C order, unless `centred` is null.
extern "C" __global__ void __launch_bounds__(THREADS, 1) centre(const Rows z, double* sums, Real* centred) {
  Lane lane(z);
  long long slot = (lane.first_row + lane.lane) * z.n_columns + lane.column;
  while (lane.reads && lane.remaining > 0) {
    lane.fetch();
    lane.centre([&](Real value) {
      if (centred) centred[slot] = value;
      slot += z.lanes * z.n_columns;
    });
  }
  lane.write_sums(sums, 3);
}

// Column sums and ZᵀZ, for one panel. Each thread has a QUAD × QUAD tile of the lower triangle, numbered by rows.
// Where there are threads to spare, several groups of them take rows in turn.
// `products` has the shape (spans × groups, tiles, QUAD, QUAD).
extern "C" __global__ void __launch_bounds__(THREADS, 1) moments(const Rows z, double* sums, Quad* products) {
  __shared__ Quad shared[THREADS * LOADS / QUAD];
  Lane lane(z);
  const int side = z.width / QUAD, pitch = z.pitch / QUAD, tiles = side * (side + 1) / 2;
  const int groups = THREADS / tiles, group = threadIdx.x / tiles;
  const bool multiplies = group < groups;
  int down = 0, across = threadIdx.x % tiles;
  while (across > down) across -= ++down;

  // A float32 sum starts again in each stage, which keeps it short. There are no registers for that in float64.
  Quad tile[QUAD] = {}, earlier[QUAD] = {};
  lane.fetch();
  for (int stage = 0; stage < lane.rows; stage += lane.stage_rows) {
    lane.share(shared);
    const int rows = multiplies ? min(lane.stage_rows, lane.rows - stage) : 0;
    for (int row = group; row < rows; row += groups) {
      const Quad left = shared[row * pitch + down], right = shared[row * pitch + across];
#pragma unroll
      for (int i = 0; i < QUAD; ++i) tile[i].add(left.at[i], right);
    }
#pragma unroll
    for (int i = 0; kSingle && i < QUAD; ++i) earlier[i].add(1, tile[i]), tile[i] = {};
  }
  products += (lane.span * groups * tiles + threadIdx.x) * QUAD;
#pragma unroll
  for (int i = 0; multiplies && i < QUAD; ++i) products[i] = kSingle ? earlier[i] : tile[i];
  lane.write_sums(sums, 2);
}

// The symmetric matrix, from the sum of the `products` above.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    unpack(const Rows z, const double* tiles, double* matrix) {
  const int size = z.n_columns;
  for (int entry = blockIdx.x * THREADS + threadIdx.x; entry < size * size; entry += gridDim.x * THREADS) {
    const int row = max(entry / size, entry % size), column = min(entry / size, entry % size),
              down = row / QUAD;
    matrix[entry] =
        tiles[((down * (down + 1) / 2 + column / QUAD) * QUAD + row % QUAD) * QUAD + column % QUAD];
  }
}

// ZV, for one panel. `matrix` is V, padded with zeros to whole quads both ways.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    project(const Rows z, const Quad* __restrict__ matrix, long long count, Real* scores) {
  __shared__ Quad shared[THREADS * LOADS / QUAD];
  Lane lane(z);
  const int side = z.width / QUAD, pitch = z.pitch / QUAD, quads = (count + QUAD - 1) / QUAD;
  lane.fetch();
  for (int stage = 0; stage < lane.rows; stage += lane.stage_rows) {
    lane.share(shared);
    const int items = min(lane.stage_rows, lane.rows - stage) * quads;
    for (int item = threadIdx.x; item < items; item += THREADS) {
      const int row = item / quads, quad = item % quads;
      Quad sum = {};
#pragma unroll 1
      for (int part = 0; part < side; ++part) {
        const Quad values = shared[row * pitch + part];
#pragma unroll
        for (int i = 0; i < QUAD; ++i) sum.add(values.at[i], matrix[(part * QUAD + i) * quads + quad]);
      }
      Real* const target = scores + (lane.first_row + stage + row) * count + quad * QUAD;
#pragma unroll
      for (int j = 0; j < QUAD; ++j) {
        if (quad * QUAD + j < count) target[j] = sum.at[j];
      }
    }
  }
}
