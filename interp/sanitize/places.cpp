#include "interp/sanitize/places.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "grammar/lexer.h"
#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

/// The lines that tell one use of the code from another. A line of the toolkit says little of the user's bug, and a
/// function from another file counts with the line that calls it.
std::vector<SourcePlace> telling_places_of(const Report::Side& side) {
  std::vector<SourcePlace> places = source_places_of(side);
  const auto is_toolkit = [](const SourcePlace& place) { return is_in_toolkit(place.file); };
  if (!std::ranges::all_of(places, is_toolkit)) std::erase_if(places, is_toolkit);
  if (!places.empty())
    places.erase(std::ranges::find(places, places.back().file, &SourcePlace::file) + 1, places.end());
  return places;
}

/// What the copies of an access have in common, whether a loop was unrolled or a template has several instances: all
/// but the guard, the types, the offsets and the compiler's registers.
std::string form_of(std::string_view instruction) {
  const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
  if (instruction.starts_with('@')) instruction = split_once(instruction, ' ').second;
  const auto [mnemonic, operands] = split_once(instruction, ' ');
  std::string form;
  for (const std::string_view part : split(mnemonic, '.')) {
    if (std::ranges::none_of(part, is_digit)) form += fmt::format("{}.", part);
  }
  syntax::Lexer lexer(operands);
  for (auto token = lexer.next_token(); token.kind != syntax::Token::Kind::kEnd; token = lexer.next_token()) {
    // A mangled name has its template's arguments.
    if (token.kind == syntax::Token::Kind::kName && !token.text.starts_with('%') && !token.text.starts_with("_Z"))
      std::ranges::remove_copy_if(token.text, std::back_inserter(form), is_digit);
  }
  return form;
}

/// Such as the variable or the buffer that was accessed.
std::string names_quoted_in(std::string_view message) {
  std::string names;
  const std::vector<std::string_view> parts = split(message, '\'');
  for (size_t i = 1; i + 1 < parts.size(); i += 2) names += parts[i];
  return names;
}

std::string identity_of(const Report::Side& side, const std::vector<SourcePlace>& places, std::string_view message) {
  std::string text = side.actor == Report::Side::Actor::kHost ? side.frame.function : "";
  for (const SourcePlace& place : places) text += '\t' + place.text();
  if (side.actor == Report::Side::Actor::kHost) return text;
  if (places.empty()) {
    return fmt::format("{}\t{}\t{}\t{}", base_name(side.kernel), base_name(side.frame.function),
                       form_of(side.frame.instruction), names_quoted_in(message));
  }
  // NVRTC's programs may all have one name, and all kernels share the toolkit's lines.
  const bool is_ambiguous = !places.back().file.starts_with('/') || is_in_toolkit(places.back().file);
  return is_ambiguous ? text + '\t' + base_name(side.kernel) : text;
}

}  // namespace

SourcePlace SourcePlace::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const auto line = colon != text.npos ? parse_number<uint32_t>(text.substr(colon + 1)) : std::nullopt;
  return {std::filesystem::path(line ? text.substr(0, colon) : text).lexically_normal(), line.value_or(0)};
}

std::string SourcePlace::text() const { return line != 0 ? fmt::format("{}:{}", file, line) : file; }

std::vector<SourceFrame> source_frames_of(const Report::Side& side) {
  std::vector<SourceFrame> frames = side.frame.source_frames;
  frames.insert(frames.end(), side.callers.begin(), side.callers.end());
  return frames;
}

std::vector<SourcePlace> source_places_of(const Report::Side& side) {
  if (side.actor == Report::Side::Actor::kHost) return {SourcePlace::parse(side.frame.source)};
  std::vector<SourcePlace> places;
  for (const SourceFrame& frame : source_frames_of(side)) places.push_back(SourcePlace::parse(frame.place()));
  return places;
}

SourcePlace own_place_of(const Report::Side& side) {
  const std::vector<SourcePlace> places = telling_places_of(side);
  return places.empty() ? SourcePlace{side.frame.file, side.frame.line} : places.front();
}

std::string identity_of(const Report& report) {
  std::span sides(report.sides.data(), std::min<size_t>(report.sides.size(), 2));
  // One read of undefined bytes may have any number of uses.
  const bool is_of_origin =
      report.kind == Kind::kUninitialized && sides.size() == 2 && sides[1].actor != Report::Side::Actor::kHost;
  if (is_of_origin) sides = sides.last(1);
  std::vector<std::vector<SourcePlace>> places(sides.size());
  std::ranges::transform(sides, places.begin(), telling_places_of);
  // A bug between two lines of one call of a function is that function's, whoever calls it.
  if (places.size() == 2 && places[0] != places[1]) {
    while (places[0].size() > 1 && places[1].size() > 1 && places[0].back() == places[1].back()) {
      places[0].pop_back();
      places[1].pop_back();
    }
  }
  // The order of the sides does not count, since that is only which of them ran first.
  std::set<std::string> parts;
  for (size_t i = 0; i < sides.size(); ++i)
    parts.insert(identity_of(sides[i], places[i], is_of_origin ? sides[i].role : report.message));
  std::string identity(name_of(report.kind));
  for (const std::string& part : parts) identity += '\n' + part;
  return identity;
}

}  // namespace ptxrun::sanitize
