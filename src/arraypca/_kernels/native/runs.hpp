// Sparse rows are checked, cast, centred and put in order as they are copied into a run. The kernels read
// only that copy, so no index that the caller holds, or changes meanwhile, can take them out of bounds.

// A CSR matrix less `anchor` and `offset`, either of which may be null. A column that they shift is stored in
// full. Its rows may hold their columns in any order, and repeated ones add up.
struct SparseRows {
  Array values, indices, starts;
  Index width;
  const double *anchor, *offset;

  Index height() const { return starts.columns - 1; }
};

using Column = std::uint32_t;

// Sorts the entries of a row in linear time, by marking their columns in a bitmap of two levels.
class Sorter {
 public:
  explicit Sorter(Index width)
      : groups_(ceiling(width, 64 * 64)), row_(width), marks_(64 * groups_), marked_words_(groups_) {}

  // Gives how many entries are left.
  Index sort(std::int64_t* columns, double* values, Index count) {
    for (Index i = 0; i < count; ++i) {
      const std::uint64_t column = columns[i];
      row_[column] += values[i];
      marks_[column / 64] |= std::uint64_t(1) << column % 64;
      marked_words_[column / 64 / 64] |= std::uint64_t(1) << column / 64 % 64;
    }
    count = 0;
    for (Index group = 0; group < groups_; ++group) {
      for (std::uint64_t words = std::exchange(marked_words_[group], 0); words; words &= words - 1) {
        const Index word = 64 * group + __builtin_ctzll(words);
        for (std::uint64_t marks = std::exchange(marks_[word], 0); marks; marks &= marks - 1) {
          const Index column = 64 * word + __builtin_ctzll(marks);
          columns[count] = column;
          values[count++] = std::exchange(row_[column], 0);
        }
      }
    }
    return count;
  }

 private:
  const Index groups_;
  Scratch<double> row_;
  Scratch<std::uint64_t> marks_, marked_words_;
};

template <class T>
class Run {
 public:
  // A run has at most this many rows, and at most this many entries unless one row alone has more.
  Run(const SparseRows& z, Index most_rows, Index most_entries)
      : z_(z),
        given_starts_(z.height() + 1),
        filled_(z.width + 1),
        longest_(read_starts()),
        n_filled_(find_filled()),
        read_columns_(longest_),
        read_values_(longest_),
        sorter_(z.width),
        most_rows(std::min(most_rows, z.height())),
        capacity(std::min(std::max(most_entries, longest_ + n_filled_), size())),
        starts(this->most_rows + 1),
        columns(capacity),
        values(capacity) {}

  // Moves on to the next rows; false if there are none.
  bool advance() {
    first_row += rows;
    for (rows = 0; rows < most_rows && first_row + rows < z_.height(); ++rows) {
      const Index start = given_starts_[first_row + rows],
                  count = given_starts_[first_row + rows + 1] - start;
      if (starts[rows] + count + n_filled_ > capacity) break;
      starts[rows + 1] = append(read(start, count), starts[rows]);
    }
    return rows > 0;
  }

  // At most how many entries all the runs have.
  Index size() const { return given_starts_[z_.height()] - given_starts_[0] + z_.height() * n_filled_; }

 private:
  Index read_starts() {
    cast<std::int64_t>(z_.starts, given_starts_);
    Index longest = 0;
    require(given_starts_[0] >= 0 &&
                given_starts_[z_.height()] <= std::min(z_.values.columns, z_.indices.columns),
            "The sparse matrix has an indptr that points outside its data.");
    for (Index row = 0; row < z_.height(); ++row) {
      require(given_starts_[row] <= given_starts_[row + 1],
              "The sparse matrix has an indptr that decreases.");
      longest = std::max<Index>(longest, given_starts_[row + 1] - given_starts_[row]);
    }
    return longest;
  }

  Index find_filled() {
    Index count = 0;
    for (Index column = 0; column < z_.width; ++column) {
      if ((z_.anchor && z_.anchor[column] != 0) || (z_.offset && z_.offset[column] != 0))
        filled_[count++] = column;
    }
    filled_[count] = z_.width;  // Beyond every column, to end the search.
    return count;
  }

  // Gives how many distinct columns the row has.
  Index read(Index start, Index count) {
    std::int64_t* const found = read_columns_;
    cast<std::int64_t>(part_of(z_.indices, 0, 1, start, count), found);
    cast<double>(part_of(z_.values, 0, 1, start, count), read_values_);
    const std::int64_t width = z_.width;
    std::int64_t outside = 0, unordered = 0;
    for (Index i = 0; i < count; ++i) outside |= (found[i] < 0) | (found[i] >= width);
    require(!outside, "The sparse matrix has a column index that is out of range.");
    for (Index i = 1; i < count; ++i) unordered |= found[i - 1] >= found[i];
    return unordered ? sorter_.sort(found, read_values_, count) : count;
  }

  // Merges the row that was read with the filled columns, and gives where it ends.
  Index append(Index count, Index end) {
    const std::int64_t* const found = read_columns_;
    const double* const stored = read_values_;
    Column* __restrict const new_columns = columns;
    T* __restrict const new_values = values;
    Index i = 0;
    for (const Index* filled = filled_; *filled < z_.width; ++filled) {
      for (; i < count && found[i] < *filled; ++i, ++end) {
        new_columns[end] = Column(found[i]);
        new_values[end] = T(stored[i]);
      }
      const double value = i < count && found[i] == *filled ? stored[i++] : 0;
      new_columns[end] = Column(*filled);
      new_values[end++] =
          T(value - (z_.anchor ? z_.anchor[*filled] : 0) - (z_.offset ? z_.offset[*filled] : 0));
    }
    for (; i < count; ++i, ++end) {
      new_columns[end] = Column(found[i]);
      new_values[end] = T(stored[i]);
    }
    return end;
  }

  const SparseRows& z_;
  Scratch<std::int64_t> given_starts_;
  Scratch<Index> filled_;
  const Index longest_, n_filled_;
  Scratch<std::int64_t> read_columns_;
  Scratch<double> read_values_;
  Sorter sorter_;

 public:
  const Index most_rows, capacity;
  Index first_row = 0, rows = 0;
  Scratch<Index> starts;
  Scratch<Column> columns;
  Scratch<T> values;
};
