// The checks other than those of races. docs/guides/undefined.md gives their rules.
#pragma once

#include <memory>

#include "interp/machine/observer.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

std::unique_ptr<machine::Observer> undefined_value_check(Reports& reports);
/// Use after free, and with `ends_program`, leaks.
std::unique_ptr<machine::Observer> heap_check(Reports& reports, bool ends_program);
/// Barriers, other .aligned instructions, and .uni.
std::unique_ptr<machine::Observer> divergence_check(Reports& reports);
std::unique_ptr<machine::Observer> member_mask_check(Reports& reports);

}  // namespace ptxrun::sanitize
