#include "interp/sanitize/report.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptxrun::sanitize {

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"race", "uninitialized value", "use after free",
                                                      "leak", "divergent barrier",   "wrong member mask"};
  return kNames[static_cast<size_t>(kind)];
}

std::string to_string(const Report& report) {
  const Fault::Frame& first = report.sides.front().frame;
  std::string text = fmt::format("{}:{}: {}: {}\n", first.file, first.line, name_of(report.kind), report.message);
  for (const auto& [role, block, thread, frame] : report.sides) {
    text += fmt::format("  {} by block {}, thread {}\n    {} at {}:{}{}: {}\n", role, coordinates(block),
                        coordinates(thread), frame.function, frame.file, frame.line,
                        frame.source.empty() ? "" : fmt::format(" ({})", frame.source), frame.instruction);
  }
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
