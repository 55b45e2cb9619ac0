#include "cli/report_page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/page.h"
#include "support/child_process.h"
#include "support/files.h"

namespace ptxrun::cli {

void write_report_page(const Flags& flags, const observe::Profile& profile,
                       const std::vector<sanitize::Finding>& findings, int program_status) {
  report::PageContents contents{
      .title = fmt::to_string(fmt::join(flags.inputs, " ")),
      .checks = flags.sanitize ? "Checked by the sanitizer." : "Only faults were looked for; --sanitize finds more.",
      .findings = findings};
  if (program_status != 0) contents.ending = fmt::format("The program ended with {}.", describe_exit(program_status));
  for (const observe::KernelProfile& kernel : profile.kernels) contents.kernels.push_back({&kernel});
  write_file(flags.report, report::html_of(contents));
}

}  // namespace ptxrun::cli
