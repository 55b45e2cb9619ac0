#pragma once

#include "equiv/judge.h"

namespace ptxrun::equiv {

/// Makes as many free elements zero as it can, and the rest small or round, for as long as `still_fails` holds. It
/// gives up after `time`.
Columns shrink(std::span<const Input> inputs, Columns values, const std::function<bool(const Columns&)>& still_fails,
               Seconds time);

}  // namespace ptxrun::equiv
