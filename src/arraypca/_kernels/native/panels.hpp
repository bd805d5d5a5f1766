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
        roots_(roots ? values.rows + kLanes<T> : kLongRun),
        weighted_(roots),
        by_columns_(by_columns(values)),
        direct_(holds<T>(values) && (by_columns_ ? values.row_stride : values.column_stride) == sizeof(T)),
        along_(std::min(kLongestPiece, rounded_up(by_columns_ ? values.rows : values.columns, kLanes<T>))),
        across_(std::min(kLongestPiece, kPieceValues / along_ / kLanes<T> * kLanes<T>)),
        end_(end_of(values)),
        cast_(direct_ ? 0 : along_ * across_) {
    if (anchor) std::copy_n(anchor, values.columns, &anchor_[0]);
    if (offset) std::copy_n(offset, values.columns, &offset_[0]);
    roots ? std::copy_n(roots, values.rows, &roots_[0]) : std::fill_n(&roots_[0], kLongRun, T(1));
  }

  virtual ~DenseRows() = default;

  // The roots of a run of rows, which may be read to the end of its last vector.
  const T* roots(Index row) const { return weighted_ ? roots_ + row : roots_; }

  // Fills the panels with a rectangle of Z, and with 0 to the end of its last vector.
  virtual void pack(Index row, Index rows, Index column, Index columns, const Panels<T>& panels) const {
    const Index height = by_columns_ ? along_ : across_, width = by_columns_ ? across_ : along_;
    for (Index top = 0; top < rows; top += height) {
      for (Index left = 0; left < columns; left += width) {
        const Array piece = part_of(values, row + top, std::min(height, rows - top), column + left,
                                    std::min(width, columns - left));
        pack_piece(piece, column + left, roots(row + top), panels.at(top, left), panels.stride);
      }
    }
  }

  const Array values;

 private:
  // A piece fits the first-level cache. It is as long as it can be in the direction in which memory runs.
  static constexpr Index kPieceValues = 2048, kLongestPiece = 128;

  void pack_piece(const Array& piece, Index column, const T* roots, T* target, Index panel_stride) const {
    const char *source = piece.data, *end = end_;
    Index stride = by_columns_ ? piece.column_stride : piece.row_stride;
    if (!direct_) {
      cast<T>(by_columns_ ? transposed(piece) : piece, cast_, along_);
      source = reinterpret_cast<const char*>(&cast_[0]);
      stride = along_ * sizeof(T);
      end = source + across_ * stride;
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
          transpose<T>(square, EveryLane<T>());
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
        const Mask<T> inside = first_lanes<T>(lanes, EveryLane<T>());
        for (Index row = 0; row < rows; ++row) {
          const Vector<T> read = masked<T>(load_before<T>(start + row * stride, end), inside);
          store(target + row * kLanes<T>, (read - anchor - offset) * roots[row]);
        }
      }
    }
  }

  Scratch<T> anchor_, offset_, roots_;
  const bool weighted_, by_columns_, direct_;
  const Index along_, across_;
  const char* const end_;
  Scratch<T> cast_;
};

// The transpose of Z, with a factor for each of Z's columns, so that the same kernels give ZZᵀ and ZᵀU.
template <class T>
class DenseColumns : public DenseRows<T> {
 public:
  DenseColumns(const Array& values, const T* anchor, const T* offset, const T* roots, const T* factors)
      : DenseRows<T>(transposed(values)),
        anchor_(anchor),
        offset_(offset),
        factors_(factors),
        roots_(rounded_up(values.rows, kLanes<T>)) {
    roots ? std::copy_n(roots, values.rows, &roots_[0]) : std::fill_n(&roots_[0], values.rows, T(1));
  }

  void pack(Index row, Index rows, Index column, Index columns, const Panels<T>& panels) const override {
    DenseRows<T>::pack(row, rows, column, columns, panels);
    for (Index left = 0; left < columns; left += kLanes<T>) {
      const Vector<T> roots = load<T>(roots_ + column + left);
      T* target = panels.at(0, left);
      for (Index i = row; i < row + rows; ++i, target += kLanes<T>) {
        const Vector<T> centred = load<T>(target) - anchor_[i] - (offset_ ? offset_[i] : 0);
        store(target, centred * roots * (factors_ ? factors_[i] : 1));
      }
    }
  }

 private:
  const T *const anchor_, *const offset_, *const factors_;
  Scratch<T> roots_;
};
