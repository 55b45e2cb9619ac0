#pragma once

#include "interp/report_json.h"
#include "interp/summary.h"

namespace ptxrun::cli {

/// An object with the keys `reports`, `suppressed`, `unused_suppressions` and `unchecked`.
Json to_json(const sanitize::Summary& summary);

}  // namespace ptxrun::cli
