// nvcc's container of one module's code for several GPUs. A damaged one throws BadInput.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interp/isa/target.h"

namespace ptxrun::fatbin {

constexpr std::string_view kMagic = "\x50\xED\x55\xBA";

enum class Kind : uint16_t { kPtx = 1, kCubin = 2 };  // NOLINT(performance-enum-size): as in the file.
enum class Compression : uint8_t { kNone, kLz4, kZstd };

struct Entry {
  Kind kind;
  isa::Architecture target;
  std::string_view source;  ///< The name of the file that it was compiled from, or empty.
  Compression compression;
  std::string_view packed;
  uint64_t size;

  std::string unpack() const;
  /// "machine code for sm_80"
  std::string description() const;
};

/// The size of the fatbin that starts here, by its header alone.
uint64_t size_at(const std::byte* start);
std::vector<Entry> entries_of(std::string_view file);
/// A linker puts the fatbins of its objects one after another, with zeros between them.
std::vector<std::string_view> fatbins_in(std::string_view section);

}  // namespace ptxrun::fatbin
