#include "interp/observe/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "interp/machine/threads.h"
#include "interp/observe/profile.h"
#include "support/source_names.h"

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

struct Row {
  Counts counts;
  std::string label;
};

/// Columns of nothing but zeros are left out.
std::string table_of(const std::vector<Row>& rows, const Counts& totals, std::string_view title) {
  if (rows.empty()) return "";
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
  for (const Row& row : rows) {
    add_cells([&](const NamedCount& count) {
      return row.counts.*count.member == 0 ? "-" : std::to_string(row.counts.*count.member);
    });
    text += row.label + '\n';
  }
  return text;
}

/// A sector or a wavefront that need not have been costs about as much as an instruction.
uint64_t cost_of(const Counts& counts) {
  return counts.warp_instructions + (counts.sectors - counts.ideal_sectors) + counts.bank_conflicts;
}

/// Keeps the costliest rows in their order, and sums the rest in a last one.
void shorten(std::vector<Row>& rows, size_t most, std::string_view what) {
  if (rows.size() <= most || rows.size() == most + 1) return;
  std::vector<Row*> by_cost;
  by_cost.reserve(rows.size());
  for (Row& row : rows) by_cost.push_back(&row);
  std::ranges::stable_sort(by_cost, std::greater(), [](const Row* row) { return cost_of(row->counts); });
  Row rest{{}, fmt::format("{} other {}", rows.size() - most, what)};
  for (size_t i = most; i < by_cost.size(); ++i) {
    rest.counts += by_cost[i]->counts;
    by_cost[i]->label.clear();
  }
  std::erase_if(rows, [](const Row& row) { return row.label.empty(); });
  rows.push_back(std::move(rest));
}

std::string tables_of(const Statistics& statistics, size_t most_rows) {
  const auto row_of = [](const std::string& file, const Statistics::Line& line, const std::string& text) {
    return Row{line.counts, fmt::format("{}:{}{}{}", file, line.line, text.empty() ? "" : ": ", text)};
  };
  std::vector<Row> ptx;
  for (const Statistics::Line& line : statistics.ptx_lines) {
    if (statistics.source_lines.empty() || shows_ptx(line.file))
      ptx.push_back(row_of(line.file, line, line.instructions));
  }
  std::vector<Row> source;
  source.reserve(statistics.source_lines.size());
  for (const Statistics::Line& line : statistics.source_lines)
    source.push_back(row_of(short_path(line.file), line, source_text(line.file, line.line)));
  shorten(ptx, most_rows, "lines");
  shorten(source, most_rows, "lines");
  return table_of(ptx, statistics.totals, "PTX line") + table_of(source, statistics.totals, "source line");
}

/// `lines` is sorted by file and number.
Statistics::Line& line_in(std::vector<Statistics::Line>& lines, const std::string& file, uint32_t number) {
  const auto key_of = [](const Statistics::Line& line) { return std::tie(line.file, line.line); };
  const auto at = std::ranges::lower_bound(lines, std::tie(file, std::as_const(number)), {}, key_of);
  return at != lines.end() && at->file == file && at->line == number ? *at : *lines.insert(at, {file, number, {}, {}});
}

void add_lines(Statistics& statistics, const KernelProfile& kernel) {
  statistics.totals += kernel.totals;
  for (const FunctionProfile& function : kernel.functions) {
    // A function may be there for several calls, and its instructions are listed once.
    std::map<uint32_t, std::string> texts;
    for (const InstructionProfile& instruction : function.instructions) {
      if (instruction.counts.warp_instructions == 0) continue;
      Statistics::Line& line = line_in(statistics.ptx_lines, function.ptx_file, instruction.ptx_line);
      line.counts += instruction.counts;
      std::string& text = texts[instruction.ptx_line];
      text += (text.empty() ? "" : " ") + instruction.text;
      if (text.size() > line.instructions.size()) line.instructions = text;
      if (const SourceFrame* own = own_frame_among(instruction.frames))
        line_in(statistics.source_lines, own->file, own->line).counts += instruction.counts;
    }
  }
}

/// A kernel as its author thinks of it, which may have been compiled several times.
struct SourceKernel {
  std::string symbol;
  std::string file;
  uint64_t launches = 0;
  Statistics statistics = {};
};

std::string source_file_of(const KernelProfile& kernel) {
  const std::vector<InstructionProfile>& body = kernel.functions.front().instructions;
  const bool is_shown_as_source = !shows_ptx(kernel.functions.front().ptx_file);
  return is_shown_as_source && !body.empty() && !body.front().frames.empty() ? body.front().frames.back().file : "";
}

std::vector<SourceKernel> source_kernels_of(const Profile& profile) {
  std::vector<SourceKernel> kernels;
  for (const KernelProfile& kernel : profile.kernels) {
    const std::string file = source_file_of(kernel);
    const auto same = std::ranges::find_if(kernels, [&](const SourceKernel& each) {
      return !file.empty() && each.symbol == kernel.symbol && each.file == file;
    });
    SourceKernel& merged = same != kernels.end() ? *same : kernels.emplace_back(SourceKernel{kernel.symbol, file});
    merged.launches += kernel.launches;
    add_lines(merged.statistics, kernel);
  }
  std::ranges::stable_sort(kernels, std::greater(),
                           [](const SourceKernel& kernel) { return cost_of(kernel.statistics.totals); });
  return kernels;
}

std::string launches_in_words(uint64_t count) { return fmt::format("{} launch{}", count, count == 1 ? "" : "es"); }

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  for (const NamedCount& count : kCounts) this->*count.member += other.*count.member;
  return *this;
}

Statistics statistics_of(const KernelProfile& kernel) {
  Statistics statistics;
  add_lines(statistics, kernel);
  return statistics;
}

std::string to_string(const Statistics& statistics) {
  return summary_of(statistics.totals) + tables_of(statistics, SIZE_MAX);
}

std::string summary_by_kernel(const Profile& profile) {
  constexpr size_t kMostKernels = 30;
  constexpr size_t kMostKernelsByLine = 6;
  constexpr size_t kMostLines = 60;
  const std::vector<SourceKernel> kernels = source_kernels_of(profile);
  if (kernels.empty()) return "ptxrun: no kernel was launched, so there are no statistics\n";
  Counts totals;
  uint64_t launches = 0;
  std::vector<Row> rows;
  for (const SourceKernel& kernel : kernels) {
    totals += kernel.statistics.totals;
    launches += kernel.launches;
    rows.push_back({kernel.statistics.totals,
                    fmt::format("{}, {}", display_name(kernel.symbol), launches_in_words(kernel.launches))});
  }
  std::string text =
      fmt::format("ptxrun: statistics of {} of {}\n", launches_in_words(launches),
                  kernels.size() == 1 ? display_name(kernels[0].symbol) : fmt::format("{} kernels", kernels.size()));
  text += summary_of(totals);
  if (kernels.size() == 1) return text + tables_of(kernels[0].statistics, kMostLines);
  shorten(rows, kMostKernels, "kernels");
  text += table_of(rows, totals, "kernel");
  const size_t by_line = std::min(kernels.size(), kMostKernelsByLine);
  for (size_t i = 0; i < by_line; ++i)
    text += '\n' + display_signature(kernels[i].symbol) + ':' + tables_of(kernels[i].statistics, kMostLines / by_line);
  if (by_line < kernels.size()) text += "\nptxrun: --report FILE.html shows every line of every kernel\n";
  return text;
}

}  // namespace ptxrun::observe
