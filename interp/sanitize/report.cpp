#include "interp/sanitize/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/sanitize/places.h"

namespace ptxrun::sanitize {
namespace {

std::string lines_of(const Report::Side& side) {
  const Fault::Frame& frame = side.frame;
  const std::vector<SourceFrame> frames = source_frames_of(side);
  if (frames.empty()) return fmt::format("    {} at {}\n", display_name(frame.function), describe_line(frame));
  std::string text = describe_calls(frames, "    ");
  for (const SourceFrame& caller : side.possible_callers)
    text += fmt::format("    perhaps called from {}\n", describe(caller));
  if (shows_ptx(frame.file))
    text += fmt::format("    instruction: {}:{}: {}\n", frame.file, frame.line, frame.instruction);
  return text;
}

std::string to_string(const Report::Side& side, bool shows_launch_site) {
  using enum Report::Side::Actor;
  const Fault::Frame& frame = side.frame;
  const std::string stream = side.stream.empty() ? "" : " in " + side.stream;
  if (side.actor == kHost) {
    const SourcePlace place = SourcePlace::parse(frame.source);
    return fmt::format("  {}{}\n    {} at {}{}\n{}", side.role, stream, frame.function, short_path(frame.source),
                       side.host_function.empty() ? "" : ", in " + display_name(side.host_function),
                       quote_own_line(std::array{SourceFrame{"", place.file, place.line}}, "      "));
  }
  const std::string actor = side.actor == kLaunch
                                ? "kernel " + display_name(side.kernel)
                                : fmt::format("block {}, thread {}", coordinates(side.block), coordinates(side.thread));
  return fmt::format("  {} by {}{}\n{}{}", side.role, actor, stream, lines_of(side),
                     shows_launch_site ? describe_launch_site(side.launch_site, "    ") : "");
}

}  // namespace

std::span<const std::string_view> kind_names() {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"race", "uninitialized value", "use after free", "leak", "divergent barrier",
                                       "wrong member mask", "out of bounds", "misaligned address"});
  return kNames;
}

std::string_view name_of(Kind kind) { return kind_names()[static_cast<size_t>(kind)]; }

std::string to_string(const Report& report) {
  const auto& first = report.sides.front();
  const std::vector<SourceFrame> frames = source_frames_of(first);
  const std::string place = first.actor == Report::Side::Actor::kHost ? short_path(first.frame.source)
                            : frames.empty()                          ? own_place_of(first.frame)
                                                                      : own_frame_among(frames)->short_place();
  std::string text = fmt::format("{}: {}: {}\n", place, name_of(report.kind), report.message);
  // Where all the sides are in one launch, it is named once.
  const bool has_one_launch = std::ranges::all_of(
      report.sides, [&](const Report::Side& side) { return side.launch_site == first.launch_site; });
  for (const Report::Side& side : report.sides) text += to_string(side, !has_one_launch);
  if (has_one_launch) text += describe_launch_site(first.launch_site, "  ");
  if (!report.hint.empty()) text += fmt::format("  {}\n", report.hint);
  return text;
}

void Reports::clear() {
  reports_.clear();
  first_counts_.clear();
  indexes_.clear();
  by_identity_.clear();
}

std::vector<Report> Reports::repeats() const {
  std::vector<Report> repeated;
  for (size_t i = 0; i < reports_.size(); ++i) {
    if (reports_[i].count != first_counts_[i]) repeated.emplace_back(reports_[i]).count -= first_counts_[i];
  }
  return repeated;
}

Reports::Sites Reports::sites_of(Kind kind, const machine::Site& site, const machine::Site* other) {
  const ir::Instruction* const second = other != nullptr ? other->instruction : nullptr;
  const auto [low, high] = std::minmax(site.instruction, second, std::less());
  return {kind, low, high};
}

bool Reports::count_again(const Sites& sites) {
  const auto known = indexes_.find(sites);
  if (known != indexes_.end()) ++reports_[known->second].count;
  return known != indexes_.end();
}

size_t Reports::merge(Kind kind, Report report) {
  report.kind = kind;
  const auto [entry, is_new] = by_identity_.try_emplace(identity_of(report), reports_.size());
  if (is_new) {
    first_counts_.push_back(report.count);
    reports_.push_back(std::move(report));
    if (on_new) on_new(reports_.back());
  } else {
    reports_[entry->second].count += report.count;
  }
  return entry->second;
}

}  // namespace ptxrun::sanitize
