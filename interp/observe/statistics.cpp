#include "interp/observe/statistics.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/machine/threads.h"

namespace ptxrun::observe {
namespace {

std::string summary_of(const Counts& totals) {
  const double lanes = static_cast<double>(std::max<uint64_t>(totals.warp_instructions, 1) * machine::kWarpSize);
  return fmt::format(
      "warp instructions: {}\n"
      "thread instructions: {} ({:.1f}% of lanes), {} guarded off\n"
      "branches: {}, {} divergent\n"
      "global requests: {}, {} sectors ({} ideal)\n"
      "shared requests: {}, {} wavefronts ({} bank conflicts)\n",
      totals.warp_instructions, totals.thread_instructions,
      100 * static_cast<double>(totals.thread_instructions) / lanes, totals.guarded_off, totals.branches,
      totals.divergent_branches, totals.global_requests, totals.sectors, totals.ideal_sectors, totals.shared_requests,
      totals.wavefronts, totals.bank_conflicts);
}

/// Columns of nothing but zeros are left out.
std::string table_of(const std::vector<Statistics::Line>& lines, const Counts& totals, std::string_view title) {
  if (lines.empty()) return "";
  std::string text = "\n";
  const auto add_cells = [&](const auto& cell_of) {
    for (const NamedCount& count : kCounts) {
      const uint64_t total = totals.*count.member;
      const size_t width = std::max(count.heading.size(), fmt::formatted_size("{}", total));
      if (total != 0) text += fmt::format("{:>{}}  ", cell_of(count), width);
    }
  };
  add_cells([](const NamedCount& count) { return count.heading; });
  text += fmt::format("{}\n", title);
  for (const Statistics::Line& line : lines) {
    add_cells([&](const NamedCount& count) {
      return line.counts.*count.member == 0 ? "-" : std::to_string(line.counts.*count.member);
    });
    text += fmt::format("{}:{}{}{}\n", line.file, line.line, line.instructions.empty() ? "" : ": ", line.instructions);
  }
  return text;
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  for (const NamedCount& count : kCounts) this->*count.member += other.*count.member;
  return *this;
}

std::string to_string(const Statistics& statistics) {
  return summary_of(statistics.totals) + table_of(statistics.ptx_lines, statistics.totals, "PTX line") +
         table_of(statistics.source_lines, statistics.totals, "source line");
}

}  // namespace ptxrun::observe
