// Loads and atomics that lie partly outside their allocation. Compilers widen loads, and libraries update a byte
// through the word around it, so such an access faults only if the outer bytes could affect the result or would change.
// Host memory outside the allocation is never touched.
#pragma once

#include <array>
#include <mutex>

#include "interp/machine/addressing.h"
#include "interp/ops/handler.h"

namespace ptxrun::ops {

/// The register that the instruction may be rounding down to a word's address, or splitting from one; else null.
const ir::Register* rounded_address_in(const ir::Instruction& instruction);

/// One thread's partial access. The op works on a copy, whose outer bytes are a filler.
class PartialAccess {
 public:
  /// Tells the observers of the part inside. Throws ThreadFault if the bytes outside matter.
  PartialAccess(const Op& op, const Step& step, const machine::Accessor& accessor, uint32_t thread, uint64_t address);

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
