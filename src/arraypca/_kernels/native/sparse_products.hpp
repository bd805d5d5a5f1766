// Sparse rows times a dense matrix, and back. A run is worked through in bands of columns, so that the rows
// of the dense matrix which its entries pick are found in the cache.

// The most vectors of a dense row that stay in registers.
constexpr int kRowVectors = 8;

// Some entries of one sparse row.
template <class T>
struct Entries {
  const Column* columns;
  const T* values;
  Index count;
};

// scores += entries · matrix
template <class T, int Vectors>
void gather(Entries<T> entries, const T* matrix, Index stride, double* scores) {
  for (Index start = 0; start < entries.count; start += kLongRun) {
    Tile<T, 1, Vectors> tile;
    for (Index i = start, end = std::min(start + kLongRun, entries.count); i < end; ++i) {
      tile.template add<1, 1>(entries.values + i, 0, matrix + entries.columns[i] * stride, kLanes<T>);
    }
    tile.add_to_totals(scores, 0);
  }
}

// matrix += entriesᵀ · scores, where the matrix begins at the row for column `first`.
template <class T, int Vectors>
void spread(Entries<T> entries, const T* scores, Index first, T* matrix, Index stride) {
  Vector<T> factors[Vectors];
  UNROLLED for (int part = 0; part < Vectors; ++part) factors[part] = load<T>(scores + part * kLanes<T>);
  for (Index i = 0; i < entries.count; ++i) {
    T* const row = matrix + (entries.columns[i] - first) * stride;
    const T value = entries.values[i];
    UNROLLED for (int part = 0; part < Vectors; ++part) {
      store(row + part * kLanes<T>, load<T>(row + part * kLanes<T>) + value * factors[part]);
    }
  }
}

template <class T>
class SparseProduct {
 public:
  // The scores are (Z·matrix - shift) times the roots, which may be null.
  SparseProduct(const SparseRows& z, const T* roots, const Array& matrix, const double* shift)
      : count(matrix.columns),
        stride(rounded_up(count, kLanes<T>)),
        run(z, std::clamp<Index>(kScoreValues / stride, 1, kRunRows), 1 << 20),
        band(band_width(z)),
        scores(run.most_rows * stride),
        width_(z.width),
        roots_(roots),
        shift_(shift),
        matrix_(z.width * stride),
        totals_(run.most_rows * stride),
        cursors_(run.most_rows) {
    cast<T>(matrix, matrix_, stride);
  }

  // Moves on to the next run and computes its scores; false if there is none.
  bool advance() {
    if (!run.advance()) return false;
    std::fill_n(&totals_[0], run.rows * stride, 0.0);
    rewind();
    for (Index first = 0; first < width_; first += band) {
      for (Index row = 0; row < run.rows; ++row) {
        gather_all(take(row, first + band), matrix_, totals_ + row * stride, stride / kLanes<T>);
      }
    }
    for (Index row = 0; row < run.rows; ++row) {
      for (Index i = 0; i < count; ++i) {
        scores[row * stride + i] = T((totals_[row * stride + i] - shift_[i]) * root(row));
      }
    }
    rewind();
    return true;
  }

  // Adds Zᵀ·scores for the next band, which begins at the column `first`, without the roots.
  void spread_band(Index first, T* target) {
    for (Index row = 0; row < run.rows; ++row) {
      spread_all(take(row, first + band), scores + row * stride, first, target, stride / kLanes<T>);
    }
  }

  T root(Index row) const { return roots_ ? roots_[run.first_row + row] : 1; }

  const Index count, stride;
  Run<T> run;
  const Index band;
  Scratch<T> scores;

 private:
  // A run's rows are the terms of one sum in T.
  static constexpr Index kRunRows = 1024, kScoreValues = 1 << 18;
  // Fewer entries of a row to a band, or vectors picked by them, would cost more in visits than the cache saves.
  static constexpr Index kBandEntries = 24, kBandVectors = 256;

  Index band_width(const SparseRows& z) const {
    const double columns_an_entry = double(z.width) * z.height() / std::max<Index>(1, run.size());
    const Index entries = std::max(kBandEntries, kBandVectors * kLanes<T> / stride);
    const double widest = std::max<double>(kCachedBytes / (stride * sizeof(T)), entries * columns_an_entry);
    return ceiling(z.width, std::max<Index>(1, Index(z.width / std::max(1.0, widest) + 0.5)));
  }

  void rewind() { std::copy_n(&run.starts[0], run.rows, &cursors_[0]); }

  // The row's entries that have not been taken yet, up to a column.
  INLINED Entries<T> take(Index row, Index last) {
    const Column* const columns = run.columns;
    const Index start = cursors_[row], limit = run.starts[row + 1];
    Index end = last < width_ ? start : limit;
    while (end < limit && columns[end] < last) ++end;
    cursors_[row] = end;
    return {columns + start, run.values + start, end - start};
  }

  template <int Vectors = kRowVectors>
  INLINED void gather_all(Entries<T> entries, const T* matrix, double* totals, Index vectors) const {
    for (; vectors >= Vectors;
         vectors -= Vectors, matrix += Vectors * kLanes<T>, totals += Vectors * kLanes<T>) {
      gather<T, Vectors>(entries, matrix, stride, totals);
    }
    if constexpr (Vectors > 1) gather_all<Vectors - 1>(entries, matrix, totals, vectors);
  }

  template <int Vectors = kRowVectors>
  INLINED void spread_all(Entries<T> entries, const T* factors, Index first, T* target, Index vectors) const {
    for (; vectors >= Vectors;
         vectors -= Vectors, factors += Vectors * kLanes<T>, target += Vectors * kLanes<T>) {
      spread<T, Vectors>(entries, factors, first, target, stride);
    }
    if constexpr (Vectors > 1) spread_all<Vectors - 1>(entries, factors, first, target, vectors);
  }

  const Index width_;
  const T* roots_;
  const double* shift_;
  Scratch<T> matrix_;
  Scratch<double> totals_;
  Scratch<Index> cursors_;
};

template <class T>
void sparse_project(SparseProduct<T>& product, T* result) {
  while (product.advance()) {
    copy_rows<T>(product.scores, product.stride, product.run.rows, product.count,
                 result + product.run.first_row * product.count);
  }
}

template <class T>
void flush_rows(T* terms, Index stride, Index rows, Index count, double* totals) {
  for (Index row = 0; row < rows; ++row) flush(terms + row * stride, totals + row * count, count);
}

// Adds to `result`, and to `sums` each column's sum of the scores times the roots.
template <class T>
void sparse_scatter(SparseProduct<T>& product, Index width, double* result, double* sums) {
  const Index count = product.count, stride = product.stride;
  // Sums in float64 need not be short, and for very sparse rows, visiting the result costs more than a run.
  constexpr bool short_sums = std::is_same_v<T, float>;
  Scratch<T> terms((short_sums ? product.band : width) * stride);
  while (product.advance()) {
    for (Index row = 0; row < product.run.rows; ++row) {
      for (Index i = 0; i < count; ++i) sums[i] += product.scores[row * stride + i] *= product.root(row);
    }
    for (Index first = 0; first < width; first += product.band) {
      product.spread_band(first, short_sums ? terms : terms + first * stride);
      if (short_sums)
        flush_rows<T>(terms, stride, std::min(product.band, width - first), count, result + first * count);
    }
  }
  if (!short_sums) flush_rows<T>(terms, stride, width, count, result);
}
