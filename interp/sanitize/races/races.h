#pragma once

#include <memory>
#include <vector>

#include "interp/machine/observer.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

/// The observers that together find races, in the order in which they must hear each event.
std::vector<std::unique_ptr<machine::Observer>> race_checks(Reports& reports);

/// One of them, for the registers of wgmma.
std::unique_ptr<machine::Observer> product_register_check(Reports& reports);

}  // namespace ptxrun::sanitize
