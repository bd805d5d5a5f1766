// Products of panels, a tile of registers at a time.

template <class T, int Rows, int Vectors>
struct Tile {
  Vector<T> sums[Rows][Vectors];

  INLINED Tile() {
    UNROLLED for (int row = 0; row < Rows; ++row) {
      UNROLLED for (int part = 0; part < Vectors; ++part) sums[row][part] = Vector<T>{};
    }
  }

  // Adds the outer product of scalars and of one row from each of some panels. The scalars stand `Gap` apart
  // in groups of `Group`, and the groups `left_stride` apart.
  template <int Gap, int Group>
  INLINED void add(const T* left, Index left_stride, const T* right, Index right_stride) {
    Vector<T> factors[Vectors];
    UNROLLED for (int part = 0; part < Vectors; ++part) factors[part] = load<T>(right + part * right_stride);
    UNROLLED for (int row = 0; row < Rows; ++row) {
      const T scalar = left[row / Group * left_stride + row % Group * Gap];
      UNROLLED for (int part = 0; part < Vectors; ++part) sums[row][part] += scalar * factors[part];
      finish(row);
    }
  }

  // The largest tile takes all of AVX2's registers. Clang would load the next scalar early, and spill a sum.
  INLINED void finish([[maybe_unused]] int row) {
#if defined(__clang__) && defined(HAS_AVX)
    if constexpr (kRegisters == 16) {
      UNROLLED for (int part = 0; part < Vectors;
                    ++part) __asm__ volatile("" : "+x"(sums[row][part])::"memory");
    }
#endif
  }

  INLINED void add_to_totals(double* totals, Index stride) const {
    UNROLLED for (int row = 0; row < Rows; ++row) {
      UNROLLED for (int part = 0; part < Vectors; ++part) {
        add_to<T>(totals + row * stride + part * kLanes<T>, sums[row][part]);
      }
    }
  }
};

// How many of the vectors that are left the next tile takes. A tile of one is slow, so four go as 2 + 2.
constexpr Index tile_vectors(Index left) { return left == 4 ? 2 : std::min<Index>(left, 3); }

// How many rows a tile multiplies between two steps of the prefetcher.
constexpr Index kRowsAStep = 32;

template <class T, int Rows, int Vectors>
void add_inner_tile(const T* left, Index left_stride, const T* right, Index right_stride, Index rows,
                    double* totals, Index stride, Prefetcher& next) {
  UNROLLED for (int row = 0; row < Rows; ++row) {
    UNROLLED for (Index column = 0; column < Vectors * kLanes<T>; column += kCacheLine / sizeof(double)) {
      __builtin_prefetch(totals + row * stride + column);
    }
  }
  Tile<T, Rows, Vectors> tile;
  if (rows < 1) __builtin_unreachable();
  for (Index top = 0; top < rows; top += kRowsAStep) {
    next.step();
    const T* const end = left + std::min(kRowsAStep, rows - top) * kLanes<T>;
    PRAGMA(GCC unroll 2) for (; left != end; left += kLanes<T>, right += kLanes<T>) {
      tile.template add<1, kLanes<T>>(left, left_stride, right, right_stride);
    }
  }
  tile.add_to_totals(totals, stride);
}

// Adds to `totals` the part of leftᵀ·right for a tile's worth of the `count` columns of `left` from `column` on,
// and a span of those of `right`. The last few columns take a lower tile.
template <class T, int Rows = kTileRows>
void add_inner(const Panels<T>& left, Index column, Index count, const Panels<T>& right, Index first,
               Index last, Index rows, double* totals, Index stride, Prefetcher& next) {
  if constexpr (Rows > 4) {
    if (count <= Rows / 2) {
      return add_inner<T, Rows / 2>(left, column, count, right, first, last, rows, totals, stride, next);
    }
  }
  while (first < last) {
    const Index vectors = tile_vectors(ceiling(last - first, kLanes<T>));
    const auto add = vectors == 3   ? add_inner_tile<T, Rows, 3>
                     : vectors == 2 ? add_inner_tile<T, Rows, 2>
                                    : add_inner_tile<T, Rows, 1>;
    add(left.at(0, column), left.stride, right.at(0, first), right.stride, rows,
        totals + column * stride + first, stride, next);
    first += vectors * kLanes<T>;
  }
}

// Scores are computed for a multiple of this many rows, which suits a tile of any width.
constexpr int kScoreRows = 3 * kTileRows;

// Multiplies `left` by a few vectors of `right`. The result replaces `scores`, or is added to them if `Add`.
template <class T, int Vectors, bool Add, class Score>
void score_tiles(const Panels<T>& left, Index rows, Index columns, const T* right, Index right_stride,
                 Score* scores, Index stride, Prefetcher& next) {
  constexpr int height = kScoreRows / Vectors;
  for (Index top = 0; top < rows; top += height, scores += height * stride) {
    Tile<T, height, Vectors> tile;
    const T *scalars = left.at(top, 0), *factors = right;
    for (Index column = 0; column < columns; column += kLanes<T>, scalars += left.stride) {
      if (column % kRowsAStep == 0) next.step();
      const T* const end = scalars + std::min<Index>(kLanes<T>, columns - column);
      for (const T* scalar = scalars; scalar != end; ++scalar, factors += kLanes<T>) {
        tile.template add<kLanes<T>, height>(scalar, 0, factors, right_stride);
      }
    }
    if constexpr (Add) {
      tile.add_to_totals(scores, stride);
    } else {
      UNROLLED for (int row = 0; row < height; ++row) {
        UNROLLED for (int part = 0; part < Vectors; ++part) {
          store(scores + row * stride + part * kLanes<T>, tile.sums[row][part]);
        }
      }
    }
  }
}

// The product of `left` with the rows of `right` from `first` on, which are `stride` wide.
template <class T, bool Add, class Score>
void multiply(const Panels<T>& left, Index rows, Index columns, const Panels<T>& right, Index first,
              Score* scores, Index stride, Prefetcher& next) {
  for (Index done = 0; done < stride;) {
    const Index vectors = tile_vectors((stride - done) / kLanes<T>);
    const auto tiles = vectors == 3   ? score_tiles<T, 3, Add, Score>
                       : vectors == 2 ? score_tiles<T, 2, Add, Score>
                                      : score_tiles<T, 1, Add, Score>;
    tiles(left, rows, columns, right.at(first, done), right.stride, scores + done, stride, next);
    done += vectors * kLanes<T>;
  }
}
