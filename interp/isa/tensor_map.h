// The 128 bytes that describe a tensor to the bulk copy instructions.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "interp/isa/type.h"
#include "support/bytes.h"

namespace ptxrun::isa {

/// The fields of a CUtensorMap. Axes are counted from the innermost.
struct TensorMap {
  static constexpr uint32_t kBytes = 128;
  static constexpr uint32_t kAlignment = 64;
  static constexpr uint32_t kMaxRank = 5;
  using Encoded = std::array<std::byte, kBytes>;
  template <class T>
  using ByAxis = std::array<T, kMaxRank>;

  struct Element {
    std::string_view name;
    Type type;
    bool flush = false;
    uint8_t driver_code = 0;  ///< Its CUtensorMapDataType.
  };
  /// In the order of tensormap.replace's .elemtype.
  static constexpr auto kElements = std::to_array<Element>({
      {"u8", Type::kU8, false, 0},
      {"u16", Type::kU16, false, 1},
      {"u32", Type::kU32, false, 2},
      {"s32", Type::kS32, false, 3},
      {"u64", Type::kU64, false, 4},
      {"s64", Type::kS64, false, 5},
      {"f16", Type::kF16, false, 6},
      {"f32", Type::kF32, false, 7},
      {"f32.ftz", Type::kF32, true, 10},
      {"f64", Type::kF64, false, 8},
      {"bf16", Type::kBf16, false, 9},
      {"tf32", Type::kTf32, false, 11},
      {"tf32.ftz", Type::kTf32, true, 12},
  });

  uint64_t address = 0;
  uint32_t rank = 1;
  uint32_t element = 0;     ///< An index into kElements.
  uint32_t interleave = 0;  ///< 0, or 1 and 2 for 16 and 32 bytes.
  uint32_t swizzle = 0;     ///< 0, or 1 to 3 for 32 to 128 bytes.
  bool fills_with_nan = false;
  ByAxis<uint64_t> sizes = {1, 1, 1, 1, 1};
  ByAxis<uint64_t> strides = {};  ///< In bytes; the first is that of axis 1.
  ByAxis<uint32_t> box = {1, 1, 1, 1, 1};
  ByAxis<uint32_t> steps = {1, 1, 1, 1, 1};

  bool is_im2col = false;  ///< Then box[0] counts the channels of a pixel, and the next three fields apply.
  uint32_t pixels = 1;
  ByAxis<int32_t> lower_corner = {};  ///< The first is that of axis 1.
  ByAxis<int32_t> upper_corner = {};

  uint32_t element_bytes() const { return bytes_of(kElements[element].type); }
  /// The bits that an im2col corner or offset has on each axis.
  uint32_t corner_bits() const { return rank <= 3 ? 16 : 16 / (rank - 2); }

  /// Why the driver would refuse to encode it.
  std::optional<std::string> problem() const;
  /// Fields are cut to their widths.
  Encoded encode() const;
  /// Leaves alone the bits that belong to no field.
  void encode_into(std::byte* encoded) const;
  static TensorMap decode(const std::byte* encoded);
};

}  // namespace ptxrun::isa
