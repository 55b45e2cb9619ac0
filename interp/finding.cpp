#include "interp/finding.h"

#include <fmt/format.h>

#include "interp/sanitize/places.h"
#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

Finding fault_finding(std::string_view kind, const Report& report, std::string text) {
  return {Finding::Category::kFault, std::string(kind), report, std::move(text),
          fmt::format("{}\n{}", kind, identity_of(report))};
}

}  // namespace

std::string Finding::kernel() const {
  const auto side = std::ranges::find_if(report.sides, [](const Report::Side& each) { return !each.kernel.empty(); });
  return side != report.sides.end() ? side->kernel : "";
}

std::string Finding::title() const {
  if (report.sides.empty()) return fmt::format("{}: {}", kind, report.message);
  const SourcePlace first = own_place_of(report.sides.front());
  const SourcePlace second = report.sides.size() > 1 ? own_place_of(report.sides[1]) : first;
  return fmt::format("{} at {}{}", kind, short_path(first.text()),
                     second != first ? " and " + short_path(second.text()) : "");
}

Finding finding_of(const Report& report) {
  return {Finding::Category::kReport, std::string(name_of(report.kind)), report, to_string(report),
          identity_of(report)};
}

Finding finding_of(const Fault& fault) {
  constexpr size_t kMostFrames = 16;
  Report::Side side{.role = "fault",
                    .block = fault.block,
                    .thread = fault.thread,
                    .frame = fault.stack.front(),
                    .kernel = fault.kernel,
                    .launch_site = fault.launch_site};
  for (size_t depth = 1; depth < std::min(fault.stack.size(), kMostFrames); ++depth)
    std::ranges::copy(fault.stack[depth].source_frames, std::back_inserter(side.callers));
  return fault_finding(name_of(fault.kind), {.message = fault.message, .sides = {std::move(side)}}, to_string(fault));
}

Finding library_fault(std::string_view message, Report::Side call) {
  return fault_finding(kLibraryFault, {.message = std::string(trim(message)), .sides = {std::move(call)}},
                       std::string(message));
}

Finding unchecked_work(std::string_view why) {
  const std::string message(split_once(trim(why), '\n').first);
  const std::string text = fmt::format("not checked: {}\n", message);
  return {Finding::Category::kUncheckedWork, "not checked", {.message = message, .sides = {}}, text, text};
}

}  // namespace ptxrun::sanitize
