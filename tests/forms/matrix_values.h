#pragma once

#include "interp/isa/type.h"
#include "support/bytes.h"
#include "support/stable_hash.h"

namespace ptxrun::testing {

/// The kinds of matrix that an mma is tried on. Both factors and the sums are of one kind.
enum class Flavour : uint8_t {
  kPlain,
  kSpread,
  kAnyFinite,
  kTiny,
  kSmall,
  kHuge,
  kMostlyZero,
  kAllZero,
  kCancelling,
  kSpecial
};
constexpr uint32_t kFlavours = 10;

/// Appends `size` bytes of elements of `type`, for an mma whose sums are of `sum_type`.
void append_matrix(Bytes& to, size_t size, isa::Type type, isa::Type sum_type, bool is_sum, Flavour flavour,
                   StableRandom& random);

/// Appends sparsity metadata. Unless it is `ordered`, the two places of a chunk come in either order, or are the same.
void append_metadata(Bytes& to, size_t size, isa::Type type, bool ordered, StableRandom& random);

}  // namespace ptxrun::testing
