#include "cli/tracing.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <iostream>

#include "interp/launch/arguments.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

void refuse_inputs(const fs::path& output, const NamedCase& traced) {
  const auto refuse = [&](const fs::path& input) {
    std::error_code is_missing;
    if (fs::equivalent(input, output, is_missing))
      throw BadInput(fmt::format("the trace would overwrite {}, which the launch reads", output.string()));
  };
  refuse(traced.file);
  for (const std::string& name : traced.launch.ptx) refuse(traced.launch.folder / name);
  for (const std::string& argument : traced.launch.arguments) {
    with_files_renamed(argument, [&](std::string_view name) {
      refuse(traced.launch.folder / name);
      return std::string(name);
    });
  }
}

Json list_of(machine::Lanes lanes) {
  Json list = Json::array();
  for (const uint32_t lane : machine::SetBits(lanes)) list.push_back(lane);
  return list;
}

Json json_of(const std::vector<observe::Touch>& access) {
  Json lanes = Json::array();
  Json addresses = Json::array();
  for (const observe::Touch& touch : access) {
    lanes.push_back(touch.lane);
    addresses.push_back(touch.address);
  }
  const observe::Touch& first = access.front();
  return {{"kind", observe::name_of(first.direction)},
          {"space", space_of(first)},
          {"size", first.size},
          {"lanes", std::move(lanes)},
          {"addresses", std::move(addresses)}};
}

Json json_of(const observe::TensorTouch& touch) {
  Json lanes = Json::array();
  touch.lanes.for_each([&](uint32_t lane) { lanes.push_back(lane); });
  return {{"kind", observe::name_of(touch.kind)},
          {"in_peer", touch.is_in_peer},
          {"lanes", std::move(lanes)},
          {"first_column", touch.first_column},
          {"columns", touch.columns}};
}

Json json_of(const observe::TraceLine& line) {
  Json json = {{"block", to_json(line.block)},
               {"warp", line.warp},
               {"lanes", list_of(line.lanes)},
               {"guarded_off", list_of(line.guarded_off)}};
  json.update(to_json(line.instruction->frame));
  json["state"] = name_of(line.state);
  Json& registers = json["registers"] = Json::object();
  for (const auto& reg : line.registers) registers[std::string(reg.name)] = values_to_json(reg.type, reg.values);
  Json& accesses = json["accesses"] = Json::array();
  for (const std::vector<observe::Touch>& access : accesses_of(line)) accesses.push_back(json_of(access));
  for (const observe::TensorTouch& touch : line.tensor_touches) json["tensor_accesses"].push_back(json_of(touch));
  return json;
}

Json json_of(const observe::Counts& counts) {
  Json json;
  for (const observe::NamedCount& count : observe::kCounts) json[std::string(count.name)] = counts.*count.member;
  return json;
}

Json json_of(const std::vector<observe::Statistics::Line>& lines) {
  Json list = Json::array();
  for (const observe::Statistics::Line& line : lines) {
    list.push_back({{"file", line.file}, {"line", line.line}});
    if (!line.instructions.empty()) list.back()["instruction"] = line.instructions;
    list.back().update(json_of(line.counts));
  }
  return list;
}

}  // namespace

TraceWriter::TraceWriter(const Flags& flags, const NamedCase& traced)
    : flags_(flags),
      tracer_(observe::TraceFilter(flags.trace.filters), [this](const observe::TraceLine& line) { write(line); }) {
  if (!has_file()) return;
  refuse_inputs(flags.trace.file, traced);
  file_.open(flags.trace.file, std::ios::binary);
  check();
}

void TraceWriter::finish() {
  out().flush();
  check();
  if (is_empty_ && !flags_.trace.filters.empty()) std::cerr << "ptxrun: nothing that ran passes the trace's filters\n";
}

std::ostream& TraceWriter::out() { return has_file() ? file_ : std::cout; }

void TraceWriter::write(const observe::TraceLine& line) {
  is_empty_ = false;
  if (flags_.json) {
    print_json(json_of(line), out());
  } else {
    out() << to_string(line);
  }
  check();
}

void TraceWriter::check() {
  if (out()) return;
  throw BadInput(fmt::format("cannot write the trace to {}: {}", has_file() ? flags_.trace.file : "standard output",
                             std::strerror(errno)));
}

Json to_json(const observe::Statistics& statistics) {
  return {{"totals", json_of(statistics.totals)},
          {"lines", json_of(statistics.ptx_lines)},
          {"source_lines", json_of(statistics.source_lines)}};
}

}  // namespace ptxrun::cli
