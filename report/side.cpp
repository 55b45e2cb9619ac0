#include "report/side.h"

#include <fmt/format.h>

#include "interp/launch/values.h"
#include "interp/sanitize/places.h"

namespace ptxrun::report {
namespace {

using Actor = sanitize::Report::Side::Actor;

std::string name_of_thread(Dim3 block, Dim3 thread, std::string_view kernel) {
  return fmt::format("block {}, thread {} of {}", coordinates(block), coordinates(thread), display_name(kernel));
}

void place_in_source(Side& side, std::span<const SourceFrame> frames) {
  const SourceFrame* const own = own_frame_among(frames);
  if (own == nullptr) return;
  side.file = own->file;
  side.line = own->line;
  if (own != frames.data()) side.notes.push_back("inside " + describe(own[-1]));
  for (const SourceFrame& caller : frames.subspan(static_cast<size_t>(own - frames.data()) + 1)) {
    if (!is_in_toolkit(caller.file)) side.notes.push_back("called from " + describe(caller));
  }
}

Side side_on_host(const sanitize::Report::Side& call) {
  const sanitize::SourcePlace place = sanitize::SourcePlace::parse(call.frame.source);
  const std::string caller = call.host_function.empty() ? "" : " in " + display_name(call.host_function);
  return {.role = call.role, .actor = call.frame.function + caller, .file = place.file, .line = place.line};
}

Side side_in_kernel(const sanitize::Report::Side& given) {
  Side side{.role = given.role,
            .actor = given.actor == Actor::kLaunch ? "kernel " + display_name(given.kernel)
                                                   : name_of_thread(given.block, given.thread, given.kernel),
            .kernel = given.kernel,
            .ptx_file = given.frame.file,
            .ptx_line = given.frame.line,
            .instruction = given.frame.instruction};
  place_in_source(side, sanitize::source_frames_of(given));
  for (const SourceFrame& caller : given.possible_callers)
    side.notes.push_back("perhaps called from " + describe(caller));
  if (!given.launch_site.file.empty()) side.notes.push_back("launched at " + given.launch_site.short_place());
  return side;
}

}  // namespace

std::vector<Side> sides_of(const sanitize::Report& report) {
  std::vector<Side> sides;
  for (const sanitize::Report::Side& given : report.sides) {
    Side& side = sides.emplace_back(given.actor == Actor::kHost ? side_on_host(given) : side_in_kernel(given));
    if (!given.stream.empty()) side.actor += ", in " + given.stream;
  }
  return sides;
}

std::vector<Side> sides_of(const FirstDifference& difference, const std::string& kernel) {
  const bool is_of_value = difference.kind == FirstDifference::Kind::kValue;
  if (!is_of_value && difference.kind != FirstDifference::Kind::kPath) return {};
  Side side{.role = "first difference",
            .actor = name_of_thread(difference.block, difference.thread, kernel),
            .kernel = kernel,
            .ptx_file = difference.file,
            .ptx_line = difference.line,
            .instruction = difference.instruction};
  if (difference.execution > 1) side.actor += fmt::format(", execution {}", difference.execution);
  side.notes.push_back(is_of_value ? fmt::format("{}: interpreter {}, GPU {}", difference.reg,
                                                 describe_value(difference.type, difference.expected),
                                                 describe_value(difference.type, difference.actual))
                                   : "the GPU goes another way");
  if (!difference.note.empty()) side.notes.push_back(difference.note);
  place_in_source(side, difference.source_frames);
  return {std::move(side)};
}

}  // namespace ptxrun::report
