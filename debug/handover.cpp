#include "debug/handover.h"

#include "debug/command.h"

namespace ptxrun::debug {
namespace {

struct KeptBreakpoint {
  Breakpoint breakpoint;
  std::vector<std::string> actions;
};
PTXRUN_WIRE_MEMBERS(KeptBreakpoint, breakpoint, actions)

struct KeptDisplay {
  uint32_t number = 0;
  std::string text;
};
PTXRUN_WIRE_MEMBERS(KeptDisplay, number, text)

struct Handover {
  std::vector<KeptBreakpoint> breakpoints = {};
  std::vector<KeptDisplay> displays = {};
  std::vector<std::string> folders = {};
  bool wants_ptx = false;
  bool is_sanitizing = false;
  uint64_t budget = 0;
};
PTXRUN_WIRE_MEMBERS(Handover, breakpoints, displays, folders, wants_ptx, is_sanitizing, budget)

}  // namespace

std::string handover_from(Console& console) {
  Session& session = console.session;
  Handover handover{.folders = session.places().folders,
                    .wants_ptx = console.wants_ptx,
                    .is_sanitizing = session.is_sanitizing(),
                    .budget = session.timeline().checkpoints().budget};
  for (const Breakpoint& each : session.breakpoints()) {
    if (each.kind == Breakpoint::Kind::kCode) handover.breakpoints.push_back({each, console.actions[each.id]});
  }
  for (const auto& [number, text] : console.displays) handover.displays.push_back({number, text});
  return wire::pack(handover);
}

void take_over(Console& console, std::string_view handover) {
  auto [breakpoints, displays, folders, wants_ptx, is_sanitizing, budget] = wire::take<Handover>(handover);
  Session& session = console.session;
  for (const std::string& folder : folders) session.add_folder(folder);
  console.wants_ptx = wants_ptx;
  if (wants_ptx) session.step_by_source(false);
  session.set_sanitizing(is_sanitizing);
  session.timeline().set_budget(budget);
  for (auto& [breakpoint, actions] : breakpoints) {
    bind_in_launch(console, breakpoint);
    console.actions[breakpoint.id] = std::move(actions);
    session.adopt(std::move(breakpoint));
  }
  for (auto& [number, text] : displays) console.displays[console.last_display = number] = std::move(text);
}

}  // namespace ptxrun::debug
