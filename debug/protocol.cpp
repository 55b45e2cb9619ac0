#include "debug/protocol.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ptxrun::debug {

std::string Shape::name_of(ThreadId thread) const {
  return fmt::format("block {}, thread {}", coordinates(blocks.position_of(thread.block)),
                     coordinates(threads.position_of(thread.thread)));
}

std::optional<Cell> Cell::overlap(const Cell& other) const {
  if (space != other.space || owner != other.owner || reg != other.reg || depth != other.depth) return std::nullopt;
  Cell common = *this;
  common.address = std::max(address, other.address);
  const uint64_t end = std::min(address + size, other.address + other.size);
  common.size = end - common.address;
  return end > common.address ? std::optional(common) : std::nullopt;
}

std::string Breakpoint::title() const {
  constexpr std::array<std::string_view, 4> kNames = {"Breakpoint", "Watchpoint", "Read watchpoint",
                                                      "Access watchpoint"};
  return fmt::format("{} {}", temporary ? "Temporary breakpoint" : kNames[static_cast<size_t>(kind)], id);
}

}  // namespace ptxrun::debug
