// The three kernels for dense rows.

// The panels that are read again and again are kept to this, to stay in the second-level cache.
constexpr Index kCachedBytes = 192 * 1024;

// Each column's sum of Z times the roots and of Z², and whether Z has anything but 0 in it.
template <class T>
class ColumnSums {
 public:
  explicit ColumnSums(Index columns)
      : columns_(columns),
        sums_(rounded_up(columns, kLanes<T>)),
        squares_(rounded_up(columns, kLanes<T>)),
        nonzero_(ceiling(columns, kLanes<T>)) {}

  template <bool Squares>
  void add(const Panels<T>& panels, Index rows, Index first, Index columns, const T* roots,
           Prefetcher& next) {
    for (Index column = 0; column < columns; column += kLanes<T>) {
      next.step();
      const T* panel = panels.at(0, column);
      // Several sums, so that one addition need not wait for the one before.
      constexpr int ways = 4;
      Vector<T> sums[ways] = {}, squares[ways] = {};
      Mask<T> nonzero = {};
      for (Index row = 0; row < rows; row += ways) {
        UNROLLED for (int way = 0; way < ways; ++way) {
          if (row + way >= rows) break;
          const Vector<T> values = load<T>(panel + (row + way) * kLanes<T>);
          sums[way] += values * roots[row + way];
          if (Squares) squares[way] += values * values;
          nonzero |= (Mask<T>)values;
        }
      }
      add_to<T>(sums_ + first + column, (sums[0] + sums[1]) + (sums[2] + sums[3]));
      if (Squares)
        add_to<T>(squares_ + first + column, (squares[0] + squares[1]) + (squares[2] + squares[3]));
      nonzero_[(first + column) / kLanes<T>] |= nonzero;
    }
  }

  void deliver(double* sums, double* squares, bool* nonzero) const {
    for (Index column = 0; column < columns_; ++column) {
      sums[column] += sums_[column];
      if (squares) squares[column] += squares_[column];
      // Shifting out the sign makes -0 a 0.
      const std::uint64_t bits = nonzero_[column / kLanes<T>][column % kLanes<T>];
      nonzero[column] |= (bits << (65 - 8 * sizeof(T))) != 0;
    }
  }

 private:
  const Index columns_;
  Scratch<double> sums_, squares_;
  Scratch<Mask<T>> nonzero_;
};

// The rectangle after this one, going along the rows and then down.
inline Array following(const Array& values, Index row, Index rows, Index column, Index columns) {
  return column + columns < values.columns ? part_of(values, row, rows, column + columns, columns)
                                           : part_of(values, row + rows, rows, 0, columns);
}

template <class T>
void dense_squares(const DenseRows<T>& z, double* sums, double* squares, bool* nonzero) {
  const Index height = z.values.rows, width = z.values.columns, span = std::min(width, kLongRun);
  const Panels<T> panels(std::min(height, kShortRun), span);
  ColumnSums<T> totals(width);
  for (Index row = 0; row < height; row += kShortRun) {
    const Index rows = std::min(kShortRun, height - row);
    for (Index column = 0; column < width; column += span) {
      const Index columns = std::min(span, width - column);
      Prefetcher next(following(z.values, row, rows, column, span), ceiling(columns, kLanes<T>));
      z.pack(row, rows, column, columns, panels);
      totals.template add<true>(panels, rows, column, columns, z.roots(row), next);
    }
  }
  totals.deliver(sums, squares, nonzero);
}

template <class T>
void dense_moments(const DenseRows<T>& z, double* sums, double* products, bool* nonzero) {
  const Index height = z.values.rows, width = z.values.columns;
  // A longer run visits the totals less often, which matters once they are out of the cache.
  const Index run = sizeof(T) == 4 && width > 320 ? kLongRun : kShortRun;
  const Index stride = rounded_up(width, std::max(kLanes<T>, kTileRows));
  const Index group = std::max(3 * kLanes<T>, kTileRows * 3);
  const Index span = rounded_up(ceiling(width, ceiling(width * run * sizeof(T), kCachedBytes)), group);
  const Index tiles = ceiling(width, kTileRows) * (ceiling(width, kLanes<T>) + 3) / 6;
  const Panels<T> panels(std::min(height, run), width);
  Scratch<double> lower(stride * stride);
  ColumnSums<T> totals(width);
  for (Index row = 0; row < height; row += run) {
    const Index rows = std::min(run, height - row);
    Prefetcher next(part_of(z.values, row + run, run, 0, width),
                    tiles * (run / kRowsAStep) + ceiling(width, kLanes<T>));
    z.pack(row, rows, 0, width, panels);
    totals.template add<false>(panels, rows, 0, width, z.roots(row), next);
    for (Index first = 0; first < width; first += span) {
      const Index last = std::min(first + span, width);
      // In the lower triangle, a last vector that is mostly padding takes part in only the last few tiles.
      for (Index column = first; column < width; column += kTileRows) {
        const Index end = std::min(last, column + kTileRows);
        add_inner(panels, column, width - column, panels, first, end, rows, lower, stride, next);
      }
    }
  }
  totals.deliver(sums, nullptr, nonzero);
  for (Index row = 0; row < width; ++row) {
    for (Index column = 0; column <= row; ++column)
      products[row * width + column] += lower[row * stride + column];
  }
}

// Makes a matrix symmetric of which one triangle is 0, in squares that fit the cache.
inline void mirror(double* matrix, Index size) {
  constexpr Index side = 16;
  for (Index top = 0; top < size; top += side) {
    for (Index left = 0; left <= top; left += side) {
      for (Index row = top; row < std::min(top + side, size); ++row) {
        for (Index column = left; column < std::min(left + side, row); ++column) {
          matrix[row * size + column] = matrix[column * size + row] += matrix[row * size + column];
        }
      }
    }
  }
}

// Z times a matrix, for one run of rows after another.
template <class T>
class Scores {
 public:
  Scores(const DenseRows<T>& z, const Array& matrix, Index run)
      : stride(rounded_up(matrix.columns, kLanes<T>)),
        z_(z),
        run_(rounded_up(std::min(run, z.values.rows), kScoreRows)),
        span_(std::min(z.values.columns, Index(kLongRun * sizeof(float) / sizeof(T)))),
        factors_(matrix.rows, matrix.columns),
        panels_(run_, span_),
        // One more vector, so that whole ones can be read from any row.
        scores_(run_ * stride + kLanes<T>),
        totals_(span_ < z.values.columns ? run_ * stride : 0) {
    DenseRows<T>(matrix).pack(0, matrix.rows, 0, matrix.columns, factors_);
  }

  // Rows of scores that stand `stride` apart, valid until the next call.
  const T* of(Index row, Index rows) {
    const Index width = z_.values.columns;
    const bool one_run = span_ == width;
    if (!one_run) std::fill_n(&totals_[0], run_ * stride, 0.0);
    for (Index column = 0; column < width; column += span_) {
      const Index columns = std::min(span_, width - column);
      const Index steps = ceiling(rows, kScoreRows) * (stride / kLanes<T>)*ceiling(columns, kRowsAStep);
      Prefetcher next(following(z_.values, row, rows, column, span_), steps);
      z_.pack(row, rows, column, columns, panels_);
      if (one_run) {
        multiply<T, false, T>(panels_, rows, columns, factors_, column, scores_, stride, next);
      } else {
        multiply<T, true, double>(panels_, rows, columns, factors_, column, totals_, stride, next);
      }
    }
    if (!one_run) {
      for (Index i = 0; i < rows * stride; ++i) scores_[i] = T(totals_[i]);
    }
    return scores_;
  }

  const Index stride;

 private:
  const DenseRows<T>& z_;
  const Index run_, span_;
  const Panels<T> factors_, panels_;
  Scratch<T> scores_;
  Scratch<double> totals_;
};

// Drops the padding of rows. Whole vectors overlap the next row, which is then written over them.
template <class T>
void copy_rows(const T* source, Index stride, Index rows, Index count, T* target) {
  const T* const end = target + rows * count;
  for (Index row = 0; row < rows; ++row, source += stride, target += count) {
    if (end - target < stride) {
      std::copy_n(source, count, target);
      continue;
    }
    for (Index column = 0; column < count; column += kLanes<T>)
      store(target + column, load<T>(source + column));
  }
}

template <class T>
void dense_project(const DenseRows<T>& z, const Array& matrix, T* result) {
  constexpr Index run = 96;
  Scores<T> scores(z, matrix, run);
  for (Index row = 0; row < z.values.rows; row += run) {
    const Index rows = std::min(run, z.values.rows - row);
    copy_rows(scores.of(row, rows), scores.stride, rows, matrix.columns, result + row * matrix.columns);
  }
}

template <class T>
void dense_scatter(const DenseRows<T>& z, const Array& matrix, double* result) {
  constexpr Index run = 192, span = 512 / sizeof(T);
  static_assert(run <= kLongRun);
  const Index height = z.values.rows, width = z.values.columns, count = matrix.columns;
  Scores<T> scores(z, matrix, run);
  const Index stride = scores.stride;
  const Panels<T> panels(run, span), score_panels(run, count);
  Scratch<double> totals(rounded_up(width, kTileRows) * stride);
  for (Index row = 0; row < height; row += run) {
    const Index rows = std::min(run, height - row);
    const T* scored = scores.of(row, rows);
    for (Index i = 0; i < rows; ++i) {
      for (Index column = 0; column < count; column += kLanes<T>) {
        store(score_panels.at(i, column), load<T>(scored + i * stride + column));
      }
    }
    for (Index first = 0; first < width; first += span) {
      const Index columns = std::min(span, width - first);
      const Index tiles = ceiling(columns, kTileRows) * ceiling(count, 3 * kLanes<T>);
      Prefetcher next(following(z.values, row, rows, first, span), tiles * (run / kRowsAStep));
      z.pack(row, rows, first, columns, panels);
      for (Index column = 0; column < columns; column += kTileRows) {
        add_inner(panels, column, columns - column, score_panels, 0, count, rows, totals + first * stride,
                  stride, next);
      }
    }
  }
  for (Index row = 0; row < width; ++row) {
    for (Index column = 0; column < count; ++column)
      result[row * count + column] += totals[row * stride + column];
  }
}
