// Dense rows are cast, centred and weighed as they are copied into panels. That is the one read of the data.

// A matrix as panels that are one vector wide, each with its rows one after another.
template <class T>
class Panels {
 public:
  // The odd line of padding keeps the same row of each panel out of the same cache set.
  Panels(Index rows, Index columns)
      : stride(rounded_up(rows, kLanes<T>) * kLanes<T> + kCacheLine / sizeof(T)),
        values_(ceiling(rounded_up(columns, kTileRows), kLanes<T>) * stride) {}

  INLINED T* at(Index row, Index column) const {
    return values_ + column / kLanes<T> * stride + row * kLanes<T> + column % kLanes<T>;
  }

  const Index stride;

 private:
  Scratch<T> values_;
};

// Z = (values - anchor - offset) * roots, with a root for each row. Any of the three may be null.
template <class T>
class DenseRows {
 public:
  explicit DenseRows(const Array& values, const T* anchor = nullptr, const T* offset = nullptr,
                     const T* roots = nullptr)
      : values(values),
        anchor_(rounded_up(values.columns, kLanes<T>)),
        offset_(rounded_up(values.columns, kLanes<T>)),
        roots_(roots),
        by_columns_(by_columns(values)),
        direct_(holds<T>(values) && (by_columns_ ? values.row_stride : values.column_stride) == sizeof(T)),
        cast_(direct_ ? 0 : kAlong * kAcross) {
    if (anchor) std::copy_n(anchor, values.columns, &anchor_[0]);
    if (offset) std::copy_n(offset, values.columns, &offset_[0]);
  }

  // The roots of these rows.
  void copy_roots(Index row, Index rows, T* target) const {
    roots_ ? std::copy_n(roots_ + row, rows, target) : std::fill_n(target, rows, T(1));
  }

  // Fills the panels with a rectangle of Z, and with 0 to the end of its last vector.
  void pack(Index row, Index rows, Index column, Index columns, const Panels<T>& panels) const {
    const Index height = by_columns_ ? kAlong : kAcross, width = by_columns_ ? kAcross : kAlong;
    for (Index top = 0; top < rows; top += height) {
      T roots[kAlong] = {};
      const Index piece_rows = std::min(height, rows - top);
      copy_roots(row + top, piece_rows, roots);
      for (Index left = 0; left < columns; left += width) {
        const Array piece =
            part_of(values, row + top, piece_rows, column + left, std::min(width, columns - left));
        pack_piece(piece, column + left, roots, panels.at(top, left), panels.stride);
      }
    }
  }

  const Array values;

 private:
  // A piece fits the first-level cache, and is longer in the direction in which memory runs.
  static constexpr Index kAlong = 128, kAcross = 16;

  void pack_piece(const Array& piece, Index column, const T* roots, T* target, Index panel_stride) const {
    const char *source = piece.data, *end = end_of(values);
    Index stride = by_columns_ ? piece.column_stride : piece.row_stride;
    if (!direct_) {
      cast<T>(by_columns_ ? transposed(piece) : piece, cast_, kAlong);
      source = reinterpret_cast<const char*>(&cast_[0]);
      end = source + kAlong * kAcross * sizeof(T);
      stride = kAlong * sizeof(T);
    }
    const Index rows = piece.rows;
    for (Index left = 0; left < piece.columns; left += kLanes<T>, target += panel_stride) {
      const Vector<T> anchor = load<T>(anchor_ + column + left), offset = load<T>(offset_ + column + left);
      const Index lanes = piece.columns - left;
      if (by_columns_) {
        for (Index top = 0; top < rows; top += kLanes<T>) {
          Vector<T> square[kLanes<T>];
          UNROLLED for (int lane = 0; lane < kLanes<T>; ++lane) {
            square[lane] = lane < lanes
                               ? load_before<T>(source + (left + lane) * stride + top * Index(sizeof(T)), end)
                               : Vector<T>{};
          }
          transpose<T>(square, std::make_integer_sequence<int, kLanes<T>>());
          UNROLLED for (int row = 0; row < kLanes<T>; ++row) {
            store(target + (top + row) * kLanes<T>, (square[row] - anchor - offset) * roots[top + row]);
          }
        }
      } else if (lanes >= kLanes<T>) {
        const char* start = source + left * sizeof(T);
        PRAGMA(GCC unroll 4) for (Index row = 0; row < rows; ++row) {
          store(target + row * kLanes<T>, (load<T>(start + row * stride) - anchor - offset) * roots[row]);
        }
      } else {
        const char* start = source + left * sizeof(T);
        const Mask<T> inside = first_lanes<T>(lanes);
        for (Index row = 0; row < rows; ++row) {
          const Vector<T> read = masked<T>(load_before<T>(start + row * stride, end), inside);
          store(target + row * kLanes<T>, (read - anchor - offset) * roots[row]);
        }
      }
    }
  }

  Scratch<T> anchor_, offset_;
  const T* roots_;
  const bool by_columns_, direct_;
  Scratch<T> cast_;
};
