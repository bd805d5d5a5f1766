// Vectors of the instruction set's width, in the notation that GCC and Clang share.

template <class T, int Count>
struct VectorOf {
  typedef T type __attribute__((vector_size(Count * sizeof(T))));
};

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T>
using Vector = typename VectorOf<T, kLanes<T>>::type;
// What comparing two vectors gives: all ones or all zeros in each lane.
template <class T>
using Mask =
    typename VectorOf<std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>, kLanes<T>>::type;

template <class T>
INLINED Vector<T> load(const void* address) {
  Vector<T> values;
  std::memcpy(&values, address, sizeof values);
  return values;
}

template <class T>
INLINED void store(T* address, Vector<T> values) {
  std::memcpy(address, &values, sizeof values);
}

// A load that reads nothing from `end` on. Those lanes are 0.
template <class T>
INLINED Vector<T> load_before(const char* address, const char* end) {
  if (__builtin_expect(end - address >= kVectorBytes, 1)) return load<T>(address);
  T values[kLanes<T>] = {};
  std::memcpy(values, address, end - address);
  return load<T>(values);
}

template <class T>
using EveryLane = std::make_integer_sequence<int, kLanes<T>>;

template <class T, int... Lane>
INLINED Mask<T> first_lanes(int count, std::integer_sequence<int, Lane...>) {
  return Mask<T>{Lane...} < count;
}

template <class T>
INLINED Vector<T> masked(Vector<T> values, Mask<T> mask) {
  return (Vector<T>)((Mask<T>)values & mask);
}

// Lane by lane, since GCC takes a cast of the whole vector through memory in small pieces.
template <int First, class Wide, int... Lane>
INLINED Vector<double> part_from(const Wide& values, std::integer_sequence<int, Lane...>) {
  return Vector<double>{values[First + Lane]...};
}

// Where a short sum joins its float64 total.
template <class T>
INLINED void add_to(double* totals, Vector<T> values) {
  constexpr int half = kLanes<double>;
  const auto wide = __builtin_convertvector(values, typename VectorOf<double, kLanes<T>>::type);
  store(totals, load<double>(totals) + part_from<0>(wide, EveryLane<double>()));
  if constexpr (kLanes<T> > half) {
    store(totals + half, load<double>(totals + half) + part_from<half>(wide, EveryLane<double>()));
  }
}

// Lanes are numbered through the first vector and on through the second.
template <class T, int... Lane>
INLINED Vector<T> shuffled(Vector<T> first, Vector<T> second) {
#if defined(__clang__)
  return __builtin_shufflevector(first, second, Lane...);
#else
  return __builtin_shuffle(first, second, Mask<T>{Lane...});
#endif
}

// Transposes a square, by swapping the off-diagonal quarters of ever smaller squares in it.
template <class T, int Half = kLanes<T> / 2, int... Lane>
INLINED void transpose(Vector<T>* square, std::integer_sequence<int, Lane...> lanes) {
  UNROLLED for (int row = 0; row < kLanes<T>; ++row) {
    if (row & Half) continue;
    const Vector<T> upper = square[row], lower = square[row + Half];
    square[row] = shuffled<T, (Lane & Half ? kLanes<T> + Lane - Half : Lane)...>(upper, lower);
    square[row + Half] = shuffled<T, (Lane & Half ? kLanes<T> + Lane : Lane + Half)...>(upper, lower);
  }
  if constexpr (Half > 1) transpose<T, Half / 2>(square, lanes);
}
