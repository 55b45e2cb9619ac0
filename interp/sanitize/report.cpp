#include "interp/sanitize/report.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptxrun::sanitize {
namespace {

std::string to_string(const Report::Side& side) {
  using enum Report::Side::Actor;
  const Fault::Frame& frame = side.frame;
  const std::string stream = side.stream.empty() ? "" : " in " + side.stream;
  if (side.actor == kHost)
    return fmt::format("  {}{}\n    {} at {}\n", side.role, stream, frame.function, frame.source);
  const std::string actor = side.actor == kLaunch
                                ? "kernel " + side.kernel
                                : fmt::format("block {}, thread {}", coordinates(side.block), coordinates(side.thread));
  return fmt::format("  {} by {}{}\n    {} at {}:{}{}: {}\n", side.role, actor, stream, frame.function, frame.file,
                     frame.line, frame.source.empty() ? "" : fmt::format(" ({})", frame.source), frame.instruction);
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"race", "uninitialized value", "use after free", "leak", "divergent barrier",
                                       "wrong member mask", "out of bounds", "misaligned address"});
  return kNames[static_cast<size_t>(kind)];
}

std::string to_string(const Report& report) {
  const auto& first = report.sides.front();
  const std::string place = first.actor == Report::Side::Actor::kHost
                                ? first.frame.source
                                : fmt::format("{}:{}", first.frame.file, first.frame.line);
  std::string text = fmt::format("{}: {}: {}\n", place, name_of(report.kind), report.message);
  for (const Report::Side& side : report.sides) text += to_string(side);
  if (!report.hint.empty()) text += fmt::format("  {}\n", report.hint);
  return text;
}

bool Reports::count_again(Kind kind, const machine::Site& site, const machine::Site* other) {
  const ir::Instruction* const second = other != nullptr ? other->instruction : nullptr;
  const auto [low, high] = std::minmax(site.instruction, second, std::less());
  const auto [entry, is_new] = indexes_.try_emplace({kind, low, high}, reports_.size());
  if (!is_new) ++reports_[entry->second].count;
  return !is_new;
}

void Reports::add_new(Kind kind, Report report) {
  report.kind = kind;
  reports_.push_back(std::move(report));
  if (on_new) on_new(reports_.back());
}

}  // namespace ptxrun::sanitize
