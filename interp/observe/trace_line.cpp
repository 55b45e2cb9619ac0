#include "interp/observe/trace_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "interp/launch/values.h"

namespace ptxrun::observe {
namespace {

using machine::Lanes;

/// Appends a list, or the one value that all share.
void append_values(std::string& text, const auto& values, const auto& format) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) {
    text += format(values.front());
    return;
  }
  for (const auto& value : values) (text += &value == values.data() ? "[" : ", ") += format(value);
  text += ']';
}

void append_access(std::string& text, const std::vector<Touch>& access, Lanes all_lanes) {
  Lanes lanes = 0;
  std::vector<uint64_t> addresses;
  for (const Touch& touch : access) {
    lanes |= Lanes{1} << touch.lane;
    addresses.push_back(touch.address);
  }
  const Touch& first = access.front();
  text += fmt::format(" | {} {} {} {}", name_of(first.direction), space_of(first), first.size,
                      first.size == 1 ? "byte" : "bytes");
  if (lanes != all_lanes) text += " by lanes " + machine::format_lanes(lanes);
  text += " at ";
  append_values(text, addresses, [](uint64_t address) { return fmt::format("{:#x}", address); });
}

}  // namespace

std::vector<std::vector<Touch>> accesses_of(const TraceLine& line) {
  std::vector<std::vector<Touch>> accesses;
  for (const Touch& touch : line.touches) {
    const auto alike = std::ranges::find_if(accesses, [&](const std::vector<Touch>& access) {
      return access[0].direction == touch.direction && access[0].space == touch.space && access[0].size == touch.size;
    });
    (alike != accesses.end() ? *alike : accesses.emplace_back()).push_back(touch);
  }
  for (std::vector<Touch>& access : accesses) std::ranges::stable_sort(access, {}, &Touch::lane);
  return accesses;
}

std::string_view name_of(TraceLine::State state) {
  constexpr std::array<std::string_view, 4> kNames = {"done", "pending", "resumed", "faulted"};
  return kNames[static_cast<size_t>(state)];
}

std::string_view name_of(machine::Direction direction) {
  constexpr std::array<std::string_view, 3> kNames = {"read", "write", "update"};
  return kNames[static_cast<size_t>(direction)];
}

std::string_view name_of(TensorTouch::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"read", "write", "allocate", "free"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view space_of(const Touch& touch) {
  return touch.space == isa::Space::kCluster ? "shared::cluster" : isa::name_of(touch.space);
}

std::string to_string(const TraceLine& line) {
  const auto& [frame, place, source] = *line.instruction;
  std::string text =
      fmt::format("block {} warp {} lanes {}", coordinates(line.block), line.warp, machine::format_lanes(line.lanes));
  if (line.guarded_off != 0) text += " off " + machine::format_lanes(line.guarded_off);
  text += fmt::format(" | {}:{}", frame.file, frame.line);
  if (!place.empty()) text += fmt::format(" ({})", place);
  text += ": " + frame.instruction;
  if (line.state != TraceLine::State::kDone) text += fmt::format(" | {}", name_of(line.state));
  for (const TraceLine::Register& reg : line.registers) {
    text += fmt::format(" | {} = ", reg.name);
    append_values(text, reg.values, [&](Uint128 bits) { return format_value(reg.type, bits); });
  }
  for (const std::vector<Touch>& access : accesses_of(line)) append_access(text, access, line.lanes);
  for (const TensorTouch& touch : line.tensor_touches) {
    text += fmt::format(" | {} {}tmem lanes {} columns {}", name_of(touch.kind), touch.is_in_peer ? "peer's " : "",
                        to_string(touch.lanes), touch.first_column);
    if (touch.columns > 1) text += fmt::format("-{}", touch.first_column + touch.columns - 1);
  }
  if (!source.empty()) text += " | source: " + source;
  return text + '\n';
}

}  // namespace ptxrun::observe
