#include "report/finding_list.h"

#include <fmt/format.h>

namespace ptxrun::report {
namespace {

Json finding_with_no_sides(std::string_view kind, std::string_view message, std::string_view text) {
  return {{"kind", kind},           {"message", message},      {"text", text}, {"count", 0}, {"sides", Json::array()},
          {"marks", Json::array()}, {"kernels", Json::array()}};
}

/// Pairs of a number and a text, for the line and its neighbours.
Json excerpt_around(const std::string& file, uint32_t line) {
  constexpr size_t kNeighbours = 2;
  constexpr size_t kLongestLine = 400;
  const std::vector<std::string>& lines = source_lines(file);
  Json excerpt = Json::array();
  if (line > lines.size()) return excerpt;
  const size_t last = std::min(line + kNeighbours, lines.size());
  for (size_t number = line > kNeighbours ? line - kNeighbours : 1; number <= last; ++number)
    excerpt.push_back({number, lines[number - 1].substr(0, kLongestLine)});
  return excerpt;
}

void add_once(Json& list, size_t number) {
  if (std::find(list.begin(), list.end(), number) == list.end()) list.push_back(number);
}

}  // namespace

void FindingList::add(const sanitize::Finding& finding) {
  const auto [entry, is_new] = by_identity_.try_emplace({finding.identity, finding.is_suppressed()}, findings_.size());
  if (is_new) {
    findings_.push_back(finding_with_no_sides(finding.kind, finding.report.message, finding.text));
    findings_.back().update({{"hint", finding.report.hint}, {"is_suppressed", finding.is_suppressed()}});
  }
  Json& json = findings_[entry->second];
  json["count"] = json["count"].get<uint64_t>() + finding.report.count;
  add_sides(json, sides_of(finding.report), std::nullopt);
}

size_t FindingList::add(const PageVerdict& verdict) {
  const std::string message = fmt::format("{}: {}", verdict.name, verdict.summary);
  Json& json = findings_.emplace_back(finding_with_no_sides(verdict.kind, message, message + '\n' + verdict.details));
  if (verdict.kernel) add_once(json["kernels"], *verdict.kernel);
  add_sides(json, verdict.evidence.sides, verdict.kernel);
  return findings_.size() - 1;
}

void FindingList::add_sides(Json& finding, std::span<const Side> sides, std::optional<size_t> known_kernel) {
  for (size_t index = 0; index < sides.size(); ++index) {
    const Side& side = sides[index];
    if (index == finding["sides"].size()) finding["sides"].push_back(json_of(side));
    for (size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      if (known_kernel ? kernel != *known_kernel : kernels_[kernel].profile->symbol != side.kernel) continue;
      const std::optional<size_t> row = listings_[kernel].row_of(side);
      if (!row) continue;
      finding["marks"].push_back({{"side", index}, {"kernel", kernel}, {"row", *row}});
      add_once(finding["kernels"], kernel);
      if (side.line != 0) files_.include_text_of(files_.number_of(side.file));
    }
  }
}

Json FindingList::json_of(const Side& side) {
  const std::string ptx_place = fmt::format("{}:{}", side.ptx_file, side.ptx_line);
  Json json = {{"role", side.role},
               {"actor", side.actor},
               {"place", side.file.empty() ? ptx_place : short_path(side.file)},
               {"instruction", side.instruction},
               {"notes", side.notes},
               {"excerpt", Json::array()}};
  if (side.line != 0) {
    json.update({{"file", files_.number_of(side.file)},
                 {"line", side.line},
                 {"excerpt", excerpt_around(side.file, side.line)}});
  }
  return json;
}

}  // namespace ptxrun::report
