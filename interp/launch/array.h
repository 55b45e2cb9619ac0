// The contents of a buffer in a file.
#pragma once

#include "interp/launch/launch.h"

namespace ptxrun {

/// The most that a buffer can hold.
constexpr uint64_t kMaxBufferBytes = uint64_t{80} << 30;
/// NumPy has the same limit.
constexpr size_t kMostAxes = 64;

enum class ArrayFormat : uint8_t { kRaw, kNpy, kNpz, kCsv, kTsv, kPlainText, kJson, kUnsupported };

/// What was read, in C order and little-endian.
struct Array {
  Bytes data;
  std::optional<ArrayShape> shape = {};  ///< Raw bytes have none.
};

/// What is to be written.
struct ArrayView {
  std::string_view name;
  isa::Type type = isa::Type::kB8;
  std::span<const std::byte> data;
  ArrayShape shape;
};

/// What a buffer asks of its file.
struct ArrayRequest {
  isa::Type type = isa::Type::kB8;
  std::optional<uint64_t> count = {};
  std::string_view buffer = {};
  std::string_view member = {};  ///< From `FILE:NAME`.

  /// Which of a file's named arrays is meant: the member, the only one, or the one named like the buffer. Throws
  /// BadInput.
  size_t choose_among(std::span<const std::string> names) const;
};

}  // namespace ptxrun
