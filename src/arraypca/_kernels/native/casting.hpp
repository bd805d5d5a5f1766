// From any of NumPy's real types, at any stride, to contiguous values of one type.

struct Boolean {
  std::uint8_t byte;
  INLINED operator float() const { return byte != 0; }
};

// By its bits, since not every compiler has a 16-bit float.
struct Half {
  std::uint16_t bits;
  INLINED operator float() const {
    const std::int32_t size = bits & 0x7fff;
    const float subnormal = float(size) * 0x1p-24f;
    std::int32_t small;
    std::memcpy(&small, &subnormal, sizeof small);
    // The exponent's bias goes from 15 to 127, and that of infinity and NaN on to the largest there is.
    const std::int32_t large = (size << 13) + (112 << 23) + (-(size >= 0x7c00) & (112 << 23));
    const std::int32_t is_small = -(size < 0x400);
    const std::uint32_t result =
        (std::uint32_t(bits & 0x8000) << 16) | (small & is_small) | (large & ~is_small);
    float value;
    std::memcpy(&value, &result, sizeof value);
    return value;
  }
};

template <class From, class To>
INLINED void cast_row(const char* source, Index stride, Index count, To* __restrict target) {
  for (Index column = 0; column < count; ++column) {
    From value;
    std::memcpy(&value, source + column * stride, sizeof value);
    target[column] = To(value);
  }
}

template <class From, class To>
void cast_from(const Array& source, To* target, Index target_stride) {
  for (Index row = 0; row < source.rows; ++row, target += target_stride) {
    const char* start = source.data + row * source.row_stride;
    // With the stride a constant, the compiler uses vectors.
    if (source.column_stride == sizeof(From)) {
      cast_row<From>(start, sizeof(From), source.columns, target);
    } else {
      cast_row<From>(start, source.column_stride, source.columns, target);
    }
  }
}

template <class To>
void cast(const Array& source, To* target, Index target_stride = 0) {
  const char kind = source.kind;
  const Index bits = 8 * source.item_bytes;
  if (kind == 'i' && bits == 32) return cast_from<std::int32_t>(source, target, target_stride);
  if (kind == 'i' && bits == 64) return cast_from<std::int64_t>(source, target, target_stride);
  if constexpr (std::is_floating_point_v<To>) {
    if (kind == 'f' && bits == 32) return cast_from<float>(source, target, target_stride);
    if (kind == 'f' && bits == 64) return cast_from<double>(source, target, target_stride);
    if (kind == 'f' && bits == 16) return cast_from<Half>(source, target, target_stride);
  }
  // Integers are always multiplied in float64.
  if constexpr (std::is_same_v<To, double>) {
    if (kind == 'b' && bits == 8) return cast_from<Boolean>(source, target, target_stride);
    if (kind == 'i' && bits == 8) return cast_from<std::int8_t>(source, target, target_stride);
    if (kind == 'i' && bits == 16) return cast_from<std::int16_t>(source, target, target_stride);
    if (kind == 'u' && bits == 8) return cast_from<std::uint8_t>(source, target, target_stride);
    if (kind == 'u' && bits == 16) return cast_from<std::uint16_t>(source, target, target_stride);
    if (kind == 'u' && bits == 32) return cast_from<std::uint32_t>(source, target, target_stride);
    if (kind == 'u' && bits == 64) return cast_from<std::uint64_t>(source, target, target_stride);
  }
  throw std::invalid_argument("A kernel cannot read values of this type.");
}
