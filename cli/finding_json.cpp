#include "cli/finding_json.h"

#include "interp/sanitize/places.h"

namespace ptxrun::cli {
namespace {

Json list_of_bugs(std::span<const sanitize::Summary::Bug> bugs) {
  Json list = Json::array();
  for (const sanitize::Summary::Bug& bug : bugs) {
    Json& json = list.emplace_back(ptxrun::to_json(bug.report));
    json.update({{"kind", bug.kind},
                 {"is_fault", bug.category != sanitize::Finding::Category::kReport},
                 {"place", sanitize::own_place_of(bug.report.sides.front()).text()},
                 {"kernels", bug.kernels},
                 {"schedule", bug.schedule}});
  }
  return list;
}

}  // namespace

Json to_json(const sanitize::Summary& summary) {
  Json json = {{"reports", list_of_bugs(summary.found)},
               {"suppressed", list_of_bugs(summary.suppressed)},
               {"unused_suppressions", Json::array()},
               {"unchecked", Json::array()}};
  for (const sanitize::Suppression& entry : summary.unused) json["unused_suppressions"].push_back(entry.origin);
  for (const sanitize::Summary::Bug& work : summary.unchecked) json["unchecked"].push_back(work.report.message);
  return json;
}

}  // namespace ptxrun::cli
