#include "cli/report_page.h"

#include "support/errors.h"

namespace ptxrun::cli {

void write_report_page(const Flags& /*flags*/, const observe::Profile& /*profile*/,
                       const std::vector<sanitize::Finding>& /*findings*/, int /*program_status*/) {
  throw CannotRunHere("--report is not implemented");
}

}  // namespace ptxrun::cli
