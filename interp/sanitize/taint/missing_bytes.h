// Tells results that are missing from a copy to the host from bytes that a correct program leaves unwritten.
// docs/guides/undefined.md gives the rules.
#pragma once

#include "interp/sanitize/taint/taint_shadow.h"

namespace ptxrun::sanitize {

/// The offset of the first byte of a range that is computed from undefined bits, or else that is undefined and looks
/// like no padding or optional field.
std::optional<uint64_t> first_missing_byte(const TaintShadow& shadow, uint64_t offset, uint64_t size);

}  // namespace ptxrun::sanitize
