#include "interp/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "interp/sanitize/places.h"

namespace ptxrun::sanitize {
namespace {

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string line_for(const Summary::Bug& bug) {
  std::string line = "  " + bug.title();
  if (!bug.kernels.empty()) line += ", in " + display_name(bug.kernels.front());
  if (const std::string& caller = bug.report.sides.front().host_function; bug.kernels.empty() && !caller.empty())
    line += ", in " + display_name(caller);
  if (bug.kernels.size() > 1) line += " and " + counted(bug.kernels.size() - 1, "other kernel");
  return line + ", " + counted(bug.report.count, "time");
}

}  // namespace

Summary::Summary(std::span<const Finding> entries, const Suppressions& suppressions) {
  std::map<std::pair<std::string_view, bool>, size_t> indexes;
  std::set<uint32_t> used;
  for (const Finding& entry : entries) {
    std::vector<Bug>& list = entry.category == Finding::Category::kUncheckedWork ? unchecked
                             : entry.is_suppressed()                             ? suppressed
                                                                                 : found;
    const auto [index, is_new] = indexes.try_emplace({entry.identity, entry.is_suppressed()}, list.size());
    Bug& bug = is_new ? list.emplace_back(Bug{entry}) : list[index->second];
    if (!is_new) bug.report.count += entry.report.count;
    if (const std::string kernel = entry.kernel(); !kernel.empty() && std::ranges::count(bug.kernels, kernel) == 0)
      bug.kernels.push_back(kernel);
    used.insert(entry.suppressions.begin(), entry.suppressions.end());
  }
  for (uint32_t index = 0; index < suppressions.entries().size(); ++index) {
    if (!used.contains(index)) unused.push_back(suppressions.entries()[index]);
  }
}

std::string Summary::text(uint64_t max_reports, uint64_t schedules) const {
  if (found.empty() && suppressed.empty() && unchecked.empty() && unused.empty()) return "";
  std::string all = fmt::format("summary: {}{}{}{}\n", counted(found.size(), "finding"),
                                schedules > 1 ? " in " + counted(schedules, "schedule") : "",
                                suppressed.empty() ? "" : fmt::format(", {} suppressed", suppressed.size()),
                                unchecked.empty() ? "" : ", but the run was not fully checked");
  const auto list = [&](const auto& items, const auto& line_of) {
    const size_t shown = max_reports == 0 ? items.size() : std::min<size_t>(items.size(), max_reports);
    for (const auto& item : std::span(items).first(shown)) all += line_of(item) + '\n';
    if (shown < items.size()) all += fmt::format("  and {} more\n", items.size() - shown);
  };
  list(found, [&](const Bug& bug) {
    return line_for(bug) + (schedules > 1 ? fmt::format("; repeat it with --schedule {}", bug.schedule) : "");
  });
  list(unchecked, [](const Bug& work) { return "  " + work.title(); });
  list(unused, [](const Suppression& entry) {
    return fmt::format("  unused suppression at {}: {}", entry.origin, fmt::join(entry.settings(), ", "));
  });
  return all;
}

}  // namespace ptxrun::sanitize
