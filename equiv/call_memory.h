#pragma once

#include "equiv/layout.h"
#include "interp/machine/global_memory.h"

namespace ptxrun::equiv {

/// The regions of a batch of calls, as an array for each. They have the same addresses on both sides and under every
/// variation, so a result that points into an argument can be compared.
class CallMemory {
 public:
  static constexpr uint64_t kMostGuardedCalls = 1024;

  /// The layout must outlive this.
  CallMemory(const Layout& layout, size_t calls);

  void map_into(machine::GlobalMemory& memory);
  uint64_t address_of(size_t region, size_t call) const;

  /// Undoes what the first `calls` calls wrote.
  void reset(size_t calls);
  /// `values` has one for each of the first calls.
  void write_input(size_t input, std::span<const std::byte> values);
  void read_output(size_t output, size_t calls, Bytes& values) const;
  size_t outputs() const { return outputs_.size(); }

 private:
  const std::vector<Region>& regions_;
  size_t calls_;
  std::vector<Bytes> arrays_;
  std::vector<Bytes> blanks_;  ///< The arrays before any input or call.
  std::vector<std::pair<size_t, const Member*>> inputs_;
  std::vector<std::pair<size_t, const Member*>> outputs_;
};

}  // namespace ptxrun::equiv
