#include "report/page.h"

#include <fmt/format.h>

#include <map>

#include "interp/launch/values.h"
#include "report/counters.h"
#include "report/finding_list.h"
#include "report/worst_lines.h"
#include "support/source_names.h"

namespace ptxrun::report {
namespace {

std::string extent_text(Dim3 extent) {
  if (extent.z != 1) return coordinates(extent);
  return extent.y != 1 ? fmt::format("({},{})", extent.x, extent.y) : std::to_string(extent.x);
}

/// Kernels that would have one name get their origins, or else numbers.
std::vector<std::string> distinct_names_of(std::span<const PageKernel> kernels) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<size_t>> namesakes;
  for (size_t index = 0; index < kernels.size(); ++index)
    namesakes[names.emplace_back(display_name(kernels[index].profile->symbol))].push_back(index);
  for (const auto& [name, indexes] : namesakes) {
    for (size_t rank = 0; indexes.size() > 1 && rank < indexes.size(); ++rank) {
      const size_t index = indexes[rank];
      const std::string& origin = kernels[index].origin;
      names[index] += origin.empty() ? fmt::format(" #{}", rank + 1) : fmt::format(" ({})", origin);
    }
  }
  return names;
}

Json json_of(const PageKernel& kernel, const std::string& name, const Listing& listing, PageData& data) {
  const observe::KernelProfile& profile = *kernel.profile;
  Json shapes = Json::array();
  for (const observe::KernelProfile::Shape& shape : profile.shapes) {
    shapes.push_back({{"grid", extent_text(shape.grid)},
                      {"block", extent_text(shape.block)},
                      {"threads", static_cast<double>(shape.grid.volume()) * static_cast<double>(shape.block.volume())},
                      {"launches", shape.launches}});
  }
  size_t instructions = 0;
  size_t instructions_run = 0;
  for (const observe::FunctionProfile& function : profile.functions) {
    instructions += function.instructions.size();
    for (const observe::InstructionProfile& instruction : function.instructions)
      instructions_run += instruction.counts.warp_instructions != 0 ? 1 : 0;
  }
  Json json = {{"name", name},
               {"signature", demangled(profile.symbol)},
               {"symbol", profile.symbol},
               {"launches", profile.launches},
               {"shapes", std::move(shapes)},
               {"is_counted", kernel.is_counted},
               {"counts", counters_of(profile.totals)},
               {"instructions", instructions},
               {"instructions_run", instructions_run}};
  if (!listing.rows().empty()) json["block"] = data.add_block(listing.to_json());
  return json;
}

Json json_of(const DifferenceMap& map, PageData& data) {
  std::vector<uint64_t> edges;
  std::vector<uint64_t> counts;
  for (const auto& [first_grain, end_grain, count] : map.runs) {
    edges.insert(edges.end(), {first_grain, end_grain});
    counts.push_back(count);
  }
  std::vector<uint64_t> indexes;
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  for (const auto& [interpreter, gpu, index] : map.values) {
    indexes.push_back(index);
    ours.push_back(describe_value(map.type, interpreter));
    theirs.push_back(describe_value(map.type, gpu));
  }
  const size_t block = data.add_block({{"row_length", map.row_length},
                                       {"first", map.first},
                                       {"last", map.last},
                                       {"furthest", map.furthest},
                                       {"grain", map.grain},
                                       {"run_edges", differences_of(edges)},
                                       {"run_counts", counts},
                                       {"indexes", differences_of(indexes)},
                                       {"interpreter", ours},
                                       {"gpu", theirs}});
  return {{"name", map.name},
          {"type", isa::name_of(map.type)},
          {"elements", map.elements},
          {"count", map.count},
          {"block", block}};
}

Json json_of(const PageVerdict& verdict, FindingList& findings, PageData& data) {
  constexpr std::array kStandings = {"agrees", "allowed", "unchecked", "finding"};
  Json json = {{"name", verdict.name},         {"standing", kStandings.at(static_cast<size_t>(verdict.standing))},
               {"summary", verdict.summary},   {"details", verdict.details},
               {"launches", verdict.launches}, {"buffers", Json::array()}};
  if (verdict.kernel) json["kernel"] = *verdict.kernel;
  if (verdict.standing == PageVerdict::Standing::kFinding) json["finding"] = findings.add(verdict);
  for (const DifferenceMap& map : verdict.evidence.buffers) json["buffers"].push_back(json_of(map, data));
  return json;
}

}  // namespace

PageVerdict::Standing standing_of(Verdict verdict) {
  using enum PageVerdict::Standing;
  if (verdict == Verdict::kAgreement) return kAgrees;
  return is_fine(verdict) ? kAllowed : verdict == Verdict::kNotImplemented ? kUnchecked : kFinding;
}

std::string html_of(const PageContents& contents) {
  PageData data;
  SourceFiles files;
  Json index = {
      {"title", contents.title}, {"checks", contents.checks}, {"ending", contents.ending}, {"kernels", Json::array()}};
  for (const PageCounter& counter : page_counters()) index["counters"].push_back(counter.name);

  const std::vector<std::string> names = distinct_names_of(contents.kernels);
  std::vector<Listing> listings;
  for (size_t i = 0; i < contents.kernels.size(); ++i) {
    const Listing& listing = listings.emplace_back(*contents.kernels[i].profile, files);
    index["kernels"].push_back(json_of(contents.kernels[i], names[i], listing, data));
  }
  index["worst_lines"] = worst_lines_of(listings, files);

  FindingList findings(contents.kernels, listings, files);
  for (const sanitize::Finding& finding : contents.findings) findings.add(finding);
  if (contents.verdicts) {
    index["verdicts"] = Json::array();
    for (const PageVerdict& verdict : *contents.verdicts) index["verdicts"].push_back(json_of(verdict, findings, data));
  }
  index["findings"] = findings.to_json();
  index["files"] = files.to_json(data);
  return data.page_with(std::move(index));
}

}  // namespace ptxrun::report
