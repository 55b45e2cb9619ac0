// Loads and atomics that lie partly outside their allocation. Compilers widen loads, and libraries update a byte
// through the word around it, so bytes that are never used, or are written back unchanged, are not an access.
#pragma once

#include <array>
#include <mutex>

#include "interp/machine/addressing.h"
#include "interp/ops/handler.h"

namespace ptxrun::ops {

/// Whether the register's value may be an address that the instruction rounds down to its word, or splits from it.
const ir::Register* rounded_address_in(const ir::Instruction& instruction);

/// One thread's access. The op works on a copy, whose outer bytes are a filling.
class Overhang {
 public:
  /// Tells the observers of the part inside. Throws ThreadFault if the bytes outside matter.
  Overhang(const Op& op, const Step& step, const machine::Accessor& accessor, uint32_t thread, uint64_t address);

  std::byte* copy() { return copy_.data(); }
  /// Stores what an atomic has made of the bytes inside. Throws ThreadFault if it has changed any other.
  void finish();

 private:
  enum class Target : uint8_t { kUnknown, kInside, kOutside };

  Target target() const;
  bool is_harmless_load() const;
  bool is_harmless_update() const;
  bool has_outer_bytes(Uint128 value, std::byte each) const;

  const Op& op_;
  const Step& step_;
  const machine::Accessor& accessor_;
  uint32_t thread_;
  uint64_t address_;
  machine::Region inside_;
  uint32_t inner_bytes_;  ///< A bit for each byte of the access.
  std::unique_lock<std::mutex> lock_;
  alignas(32) std::array<std::byte, 32> copy_;
};

}  // namespace ptxrun::ops
