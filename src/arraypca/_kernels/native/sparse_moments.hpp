// The moments of sparse rows, always in float64: without vectors to fill, float32 would be no faster.

// The arrays are added to. `squares` may be null.
inline void add_column_sums(const Run<double>& run, const double* roots, double* __restrict sums,
                            double* __restrict squares, bool* __restrict nonzero) {
  for (Index row = 0; row < run.rows; ++row) {
    const double root = roots ? roots[run.first_row + row] : 1;
    for (Index i = run.starts[row], end = run.starts[row + 1]; i < end; ++i) {
      const Column column = run.columns[i];
      const double value = run.values[i] *= root;
      sums[column] += value * root;
      if (squares) squares[column] += value * value;
      nonzero[column] |= value != 0;
    }
  }
}

// Adds `terms` to `totals` and clears them.
template <class T>
INLINED void flush(T* __restrict terms, double* __restrict totals, Index count) {
  for (Index i = 0; i < count; ++i) totals[i] += std::exchange(terms[i], 0);
}

// Rows to a run of squares: short where that is cheap, and else long enough to pay for visiting every column.
inline Index rows_between_flushes(const SparseRows& z) {
  return std::max(kLongRun, 4 * z.width * z.height() / std::max<Index>(1, z.values.columns));
}

inline void sparse_squares(const SparseRows& z, const double* roots, double* sums, double* squares,
                           bool* nonzero) {
  Run<double> run(z, rows_between_flushes(z), std::max<Index>(1 << 15, 4 * z.width));
  Scratch<double> run_sums(z.width), run_squares(z.width);
  while (run.advance()) {
    add_column_sums(run, roots, run_sums, run_squares, nonzero);
    flush<double>(run_sums, sums, z.width);
    flush<double>(run_squares, squares, z.width);
  }
}

// The entries of a row from one of them to its end.
struct Tail {
  std::uint32_t start, end;
};

// Adds the first value of each tail times the whole of it. These are all in one row of the upper triangle.
inline void add_tails(const Run<double>& run, const Tail* tail, const Tail* end, double* __restrict target) {
  const Column* const columns = run.columns;
  const double* const values = run.values;
  for (; tail != end; ++tail) {
    __builtin_prefetch(columns + tail[2].start);
    __builtin_prefetch(values + tail[2].start);
    __builtin_prefetch(values + tail[2].start + 8);
    const double factor = values[tail->start];
    PRAGMA(GCC unroll 4) for (Index i = tail->start, last = tail->end; i < last; ++i) {
      target[columns[i]] += factor * values[i];
    }
  }
}

// A run's entries are grouped by column, so that one row of the result at a time is in the cache. Only the
// rows of `products` that are `chosen` are touched, so threads that choose different ones can share it.
inline void sparse_moments(const SparseRows& z, const double* roots, double* sums, double* products,
                           bool* nonzero, const bool* chosen) {
  // A column with fewer entries in a run is not worth a sum of its own.
  constexpr Index few = 16;
  const Index width = z.width;
  Run<double> run(z, 4096, 1 << 18);
  require(run.capacity <= UINT32_MAX, "A row of the sparse matrix is too long.");
  Scratch<Tail> tails(run.capacity + 2);  // Two more, for the prefetches.
  Scratch<Index> ends(width + 1);
  Scratch<double> terms(width);
  while (run.advance()) {
    add_column_sums(run, roots, terms, nullptr, nonzero);
    flush<double>(terms, sums, width);
    std::fill_n(&ends[0], width + 1, 0);
    for (Index i = 0; i < run.starts[run.rows]; ++i) ++ends[run.columns[i] + 1];
    for (Index column = 0; column < width; ++column) ends[column + 1] += ends[column];
    for (Index row = 0; row < run.rows; ++row) {
      for (Index i = run.starts[row], end = run.starts[row + 1]; i < end; ++i) {
        tails[ends[run.columns[i]]++] = {std::uint32_t(i), std::uint32_t(end)};
      }
    }
    for (Index column = 0, start = 0; column < width; start = ends[column++]) {
      if (!chosen[column]) continue;
      double* const totals = products + column * width;
      if (ends[column] - start < few) {
        add_tails(run, tails + start, tails + ends[column], totals);
        continue;
      }
      for (; start < ends[column]; start += kLongRun) {
        add_tails(run, tails + start, tails + std::min(start + kLongRun, ends[column]), terms);
        flush<double>(terms + column, totals + column, width - column);
      }
    }
  }
}
