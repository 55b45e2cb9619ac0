// What the driver's compiler makes of floating-point instructions on constants.
#pragma once

#include <optional>
#include <span>

#include "interp/ir/program.h"
#include "interp/isa/compilers.h"
#include "interp/isa/float_types.h"

namespace ptxrun::compiler {

using namespace ir;

/// Whether the mnemonic names no rounding, which lets the compiler choose.
bool leaves_rounding_open(const isa::Mnemonic& mnemonic);
/// Whether the compiler takes a multiplication's or a sum's rounding to be open, which for f32x2 depends on its
/// release.
bool may_fuse(const isa::Mnemonic& mnemonic, const isa::Profile& gpu);
/// .rn if it has none.
Modifier rounding_modifier_of(const isa::Mnemonic& mnemonic);
bool is_approximate(const isa::Mnemonic& mnemonic);

/// The result that the compiler computes itself, if it does. It rounds approximate functions correctly, so those differ
/// from the hardware's.
std::optional<uint64_t> fold(const isa::Mnemonic& mnemonic, std::span<const uint64_t> operands);

/// An approximate a / b is (a * scale) * rcp(b * scale), where the scale keeps the reciprocal among the normal numbers.
struct DivisionScaling {
  static constexpr uint64_t kLargeDivisor = 0x7E80'0000;  ///< 2^126
  static constexpr uint64_t kDown = 0x3E80'0000;          ///< 1/4, above that
  static constexpr uint64_t kUp = 0x4B80'0000;            ///< 2^24, for subnormal divisors

  bool scales_large = false;
  bool scales_subnormal = false;

  /// Nothing unless the instruction ends in that multiplication: div.approx, div.full, and rcp.approx without .ftz.
  static std::optional<DivisionScaling> of(const isa::Mnemonic& mnemonic);

  bool scales() const { return scales_large || scales_subnormal; }
  uint64_t scale_for(uint64_t divisor) const;
  /// The correctly rounded reciprocal of a constant divisor after scaling.
  uint64_t reciprocal_of(uint64_t divisor) const;
};

}  // namespace ptxrun::compiler
