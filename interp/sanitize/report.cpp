#include "interp/sanitize/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/sanitize/places.h"

namespace ptxrun::sanitize {
namespace {

/// The frames from the user's own outward, after the toolkit's function that it calls.
std::string frames_in(std::span<const SourceFrame> frames, const Fault::Frame& ptx) {
  constexpr size_t kMostCallers = 8;
  const SourceFrame* const own = own_frame_among(frames);
  std::string text = fmt::format("    {}
{}", describe(*own), quote_own_line(frames, "      "));
  if (own != frames.data()) text += fmt::format("    inside {}
", describe(own[-1]));
  if (shows_ptx(ptx.file)) text += fmt::format("      {}:{}: {}
", ptx.file, ptx.line, ptx.instruction);
  size_t shown = 0;
  for (const SourceFrame& caller : frames.subspan(static_cast<size_t>(own - frames.data()) + 1)) {
    if (!is_in_toolkit(caller.file) && shown++ < kMostCallers)
      text += fmt::format("    called from {}
", describe(caller));
  }
  return text;
}

std::string to_string(const Report::Side& side, bool shows_launch_site) {
  using enum Report::Side::Actor;
  const Fault::Frame& frame = side.frame;
  const std::string stream = side.stream.empty() ? "" : " in " + side.stream;
  if (side.actor == kHost) {
    const SourcePlace place = SourcePlace::parse(frame.source);
    return fmt::format(
        "  {}{}
            {} at{} {} {} ", side.role, stream, frame.function, short_path(frame.source),
            side.host_function.empty()
            ? ""
            : ", in " + display_name(side.host_function),
        quote_own_line(std::array{SourceFrame{"", place.file, place.line}}, "      "));
  }
  const std::string actor = side.actor == kLaunch
                                ? "kernel " + display_name(side.kernel)
                                : fmt::format("block {}, thread {}", coordinates(side.block), coordinates(side.thread));
  const std::vector<SourceFrame> frames = source_frames_of(side);
  return fmt::format("  {} by {}{}
{}{}", side.role, actor, stream,
                     frames.empty() ? fmt::format("    {} at {}
", display_name(frame.function), describe_line(frame))
                                    : frames_in(frames, frame),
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
  std::string text = fmt::format("{}: {}: {}
", place, name_of(report.kind), report.message);
  // Where all the sides are in one launch, it is named once.
  const bool has_one_launch =
      std::ranges::all_of(report.sides, [&](const Report::Side& side) {
    return side.launch_site == first.launch_site; });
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
