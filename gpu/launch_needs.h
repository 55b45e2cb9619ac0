// The limits that a launch must raise in the driver. ptxrun and the reproducers that it writes share them.
#pragma once

#include <algorithm>

#include "interp/launch/launch.h"

namespace ptxrun {

/// The GPU silently drops output that does not fit in printf's buffer, and a call takes about 256 bytes of it.
constexpr size_t kPrintfBufferBytes = size_t{1} << 30;
constexpr size_t kMostPrintfCalls = kPrintfBufferBytes / 256;

inline bool any_mentions(std::span<const PtxFile> files, std::string_view word) {
  return std::ranges::any_of(files, [&](const PtxFile& file) { return contains(file.text, word); });
}

inline bool needs_stack(std::span<const PtxFile> files) {
  return any_mentions(files, "call") || any_mentions(files, "alloca");
}
inline bool may_print(std::span<const PtxFile> files) { return any_mentions(files, "vprintf"); }
inline bool may_need_clusters(std::span<const PtxFile> files) { return any_mentions(files, ".reqnctapercluster"); }

/// The most that lets the block fit. A multiprocessor has 65,536 registers in four equal partitions, and gives each
/// thread a multiple of eight.
inline unsigned registers_for_each_thread(Dim3 block) {
  return static_cast<unsigned>(std::min<uint64_t>(65536 / align_up(block.volume(), 128) / 8 * 8, 255));
}

}  // namespace ptxrun
