// Writes small fatbins as nvcc lays them out, with no compression.
#pragma once

#include <string>
#include <vector>

#include "support/bytes.h"

namespace ptxrun::testing {

constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;

struct FatbinEntry {
  uint16_t kind;
  uint32_t sm;
  std::string content;
};

/// An ELF file with no sections, and so no PTX.
inline std::string bare_cubin() { return std::string("\177ELF\2\1\1").append(57, '\0'); }

inline std::string fatbin_of(const std::vector<FatbinEntry>& entries) {
  constexpr uint32_t kEntryHeaderBytes = 64;
  constexpr size_t kSmOffset = 28;
  Bytes body;
  for (const auto& [kind, sm, content] : entries) {
    const size_t start = body.size();
    const uint64_t size = align_up(content.size() + 1, 8);
    body.resize(start + kEntryHeaderBytes + size);
    store_as(&body[start], kind);
    store_as(&body[start + 4], kEntryHeaderBytes);
    store_as(&body[start + 8], size);
    store_as(&body[start + kSmOffset], sm);
    std::memcpy(&body[start + kEntryHeaderBytes], content.data(), content.size());
  }
  return std::string("\x50\xED\x55\xBA\1\0\x10\0", 8)
      .append(as_text(bytes_holding(uint64_t{body.size()})))
      .append(as_text(body));
}

}  // namespace ptxrun::testing
