#include "interp/report_json.h"

#include "interp/isa/compilers.h"
#include "interp/launch/launch.h"
#include "interp/sanitize/places.h"
#include "support/source_names.h"

namespace ptxrun {

Json to_json(Dim3 position) { return {position.x, position.y, position.z}; }

Json to_json(const SourceFrame& frame) {
  if (frame.file.empty()) return nullptr;
  return {{"function", demangled(frame.function)},
          {"file", frame.file},
          {"line", frame.line},
          {"column", frame.column},
          {"inlined", frame.is_inlined},
          {"approximate", frame.is_approximate},
          {"in_toolkit", is_in_toolkit(frame.file)}};
}

Json to_json(const std::vector<SourceFrame>& frames) {
  Json list = Json::array();
  for (const SourceFrame& frame : frames) list.push_back(to_json(frame));
  return list;
}

Json to_json(const Fault::Frame& frame) {
  return {{"function", frame.function}, {"file", frame.file},
          {"line", frame.line},         {"instruction", frame.instruction},
          {"source", frame.source},     {"source_frames", to_json(frame.source_frames)}};
}

Json to_json(const Fault& fault) {
  Json stack = Json::array();
  for (const Fault::Frame& frame : fault.stack) stack.push_back(to_json(frame));
  const std::vector<SourceFrame> frames = source_frames_of(fault);
  const std::string place = frames.empty() ? own_place_of(fault) : own_frame_among(frames)->place();
  return {{"kind", name_of(fault.kind)},
          {"message", fault.message},
          {"kernel", fault.kernel},
          {"block", to_json(fault.block)},
          {"thread", to_json(fault.thread)},
          {"stack", std::move(stack)},
          {"place", place},
          {"kernel_name", demangled(fault.kernel)},
          {"launch_site", to_json(fault.launch_site)}};
}

Json to_json(const std::vector<DepartureNote>& notes) {
  Json list = Json::array();
  for (const DepartureNote& note : notes) {
    list.push_back({{"kind", isa::describe(note.departure).name},
                    {"message", isa::describe(note.departure).description},
                    {"compiler", format_as(note.release)},
                    {"manual_value", note.manual_value},
                    {"compiler_value", note.compiler_value}});
    list.back().update(to_json(note.place));
  }
  return list;
}

Json to_json(const sanitize::Report& report) {
  Json sides = Json::array();
  for (const sanitize::Report::Side& side : report.sides) {
    sides.push_back({{"role", side.role}, {"block", to_json(side.block)}, {"thread", to_json(side.thread)}});
    sides.back().update(to_json(side.frame));
    Json callers = Json::array();
    for (const SourceFrame& frame : source_frames_of(side)) callers.push_back(frame.place());
    if (!side.frame.source.empty() && !callers.empty()) callers.erase(0);
    sides.back().update({{"place", own_place_of(side).text()},
                         {"callers", std::move(callers)},
                         {"actor", std::array{"thread", "launch", "host"}.at(static_cast<size_t>(side.actor))},
                         {"kernel", side.kernel},
                         {"kernel_name", demangled(side.kernel)},
                         {"stream", side.stream},
                         {"host_function", demangled(side.host_function)},
                         {"launch_site", to_json(side.launch_site)}});
    if (side.actor != sanitize::Report::Side::Actor::kThread) sides.back()["block"] = sides.back()["thread"] = nullptr;
  }
  return {{"kind", name_of(report.kind)},
          {"message", report.message},
          {"sides", std::move(sides)},
          {"hint", report.hint},
          {"count", report.count}};
}

Json to_json(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& each : diagnostics) {
    list.push_back({{"file", each.file},
                    {"line", each.line},
                    {"column", each.column},
                    {"message", each.message},
                    {"hint", each.hint}});
  }
  return list;
}

}  // namespace ptxrun
