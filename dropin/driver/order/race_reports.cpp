#include "dropin/driver/order/race_reports.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "dropin/driver/checks/findings.h"
#include "dropin/driver/memory.h"
#include "interp/machine/address_names.h"

namespace ptxrun::dropin {
namespace {

using sanitize::Reach;
using sanitize::Report;
using sanitize::Use;

std::string role_in_race(const Use& use) {
  if (use.type == Use::Type::kAllocate) return "allocation";
  if (use.type == Use::Type::kFree) return "free";
  return !use.writes ? "read" : use.type == Use::Type::kUpdate ? "atomic update" : "write";
}

std::string stream_name(const Venue& venue) {
  const std::string device = device_count() > 1 ? fmt::format(" of device {}", venue.device) : "";
  if (venue.stream == Venue::Stream::kLegacy) return "the default stream" + device;
  if (venue.stream == Venue::Stream::kPerThread) return "a per-thread default stream" + device;
  return fmt::format("stream {}{}", venue.number, device);
}

std::string venue_name(const Venue& venue) {
  if (venue.graph_launch == 0) return stream_name(venue);
  return fmt::format("node {} of a graph in {}", venue.node, stream_name(venue));
}

Report::Side side_of(const AccessRecord& record, const std::string& prefix) {
  const WorkItem& operation = *record.operation;
  const std::string role = prefix + role_in_race(record.footprint.use);
  Report::Side side{.role = role, .block = {}, .thread = {}, .frame = {}, .actor = Report::Side::Actor::kHost};
  if (record.footprint.instruction != nullptr) {
    side = *record.footprint.instruction;
    side.role = role;
    side.actor = Report::Side::Actor::kLaunch;
    side.launch_site = operation.launch.launch_site();
  } else if (!operation.place.empty()) {
    side.frame = {operation.name, "python", 0, "", operation.place};
  } else if (operation.is_kernel) {
    side = operation.call.side(fmt::format("{} by kernel {}", role, operation.name));
    side.kernel = operation.name;
  } else {
    side = operation.call.side(role);
    if (!operation.name.empty()) side.frame.function = operation.name;
  }
  side.stream = venue_name(operation.venue);
  return side;
}

/// A node's launch site does not tell which of its graph's launches was meant.
void add_launch(Report& report, const AccessRecord& record, const std::string& role) {
  if (record.footprint.instruction != nullptr && record.operation->venue.graph_launch != 0)
    report.sides.push_back(record.operation->call.side(role));
}

std::string hint_for_streams(const AccessRecord& later, const AccessRecord& earlier) {
  using enum Venue::Stream;
  const Venue& own = later.operation->venue;
  const Venue& other = earlier.operation->venue;
  if (own.graph_launch != 0 && own.graph_launch == other.graph_launch)
    return "no path of edges leads from one node to the other; in a capture, an event and cudaStreamWaitEvent add one";
  const Use& use = later.footprint.use;
  if (own.device != other.device && std::min(use.scope, earlier.footprint.use.scope) == Reach::kDevice &&
      use.type != Use::Type::kMessage && earlier.footprint.use.type != Use::Type::kMessage)
    return "both are strong, but between devices each needs .sys scope, as atomicAdd_system has";
  const auto are = [&](Venue::Stream one, Venue::Stream another) {
    return (own.stream == one && other.stream == another) || (own.stream == another && other.stream == one);
  };
  const char* const cause = own.device != other.device ? "streams of different devices do not wait for each other"
                            : are(kLegacy, kNonBlocking)
                                ? "a non-blocking stream and the default stream do not wait for each other"
                                : "nothing makes either stream wait for the other";
  return fmt::format("{}; record an event after the one, and call cudaStreamWaitEvent before the other", cause);
}

}  // namespace

CallSite site_in_program(const std::vector<void*>& frames, const CallSite& python) {
  const void* interrupted = nullptr;
  for (size_t i = 0; i < frames.size(); ++i) {
    Dl_info place{.dli_fname = "", .dli_fbase = nullptr, .dli_sname = nullptr, .dli_saddr = nullptr};
    dladdr(frames[i], &place);
    const std::string library = std::filesystem::path(place.dli_fname).filename();
    const auto is = [&](std::string_view name) { return library.starts_with(name); };
    // After ours comes the trampoline of the signal, and then the instruction itself in place of a return address.
    if (is("libcuda.so")) interrupted = i + 2 < frames.size() ? frames[i + 2] : nullptr;
    if (!std::ranges::any_of(std::array{"libcuda.so", "libc.so", "libc-", "libpthread", "libstdc++", "libasan"}, is))
      return python.at_instruction(static_cast<const char*>(frames[i]) - (frames[i] == interrupted ? 0 : 1));
  }
  return python;
}

void report_stream_race(const AccessRecord& later, const AccessRecord& earlier, uint64_t offset) {
  Report report{.kind = sanitize::Kind::kRace,
                .message = fmt::format("{} in {} after {} in {}, at {}", role_in_race(later.footprint.use),
                                       venue_name(later.operation->venue), role_in_race(earlier.footprint.use),
                                       venue_name(earlier.operation->venue),
                                       machine::describe_address(device_memory(), later.footprint.allocation + offset)),
                .sides = {side_of(later, ""), side_of(earlier, "earlier ")},
                .hint = hint_for_streams(later, earlier)};
  add_launch(report, later, "launch");
  if (report.sides.size() == 2 || later.operation->call != earlier.operation->call)
    add_launch(report, earlier, "earlier launch");
  report_finding(report);
}

void report_host_race(const CallSite& site, const Use& use, const AccessRecord& earlier, const std::string& where) {
  const Venue& venue = earlier.operation->venue;
  Report report{
      .kind = sanitize::Kind::kRace,
      .message = fmt::format("{} by the host after {} in {}, at {}", role_in_race(use),
                             role_in_race(earlier.footprint.use), venue_name(venue), where),
      .sides = {site.side(role_in_race(use) + " by the host"), side_of(earlier, "earlier ")},
      .hint = fmt::format("the host has not waited for that work; first synchronize with {}, or with an event after it",
                          stream_name(venue))};
  add_launch(report, earlier, "earlier launch");
  report_finding(report);
}

}  // namespace ptxrun::dropin
