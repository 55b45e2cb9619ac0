#include "fuzz/groups.h"

#include <algorithm>
#include <map>

namespace ptxrun::fuzz {

std::vector<Group> groups_in(const Journal& journal, const KnownBugs& known) {
  std::vector<Finding> findings;
  for (const Batch& batch : journal.batches())
    findings.insert(findings.end(), batch.findings.begin(), batch.findings.end());
  std::ranges::sort(findings, {}, [](const Finding& each) {
    return std::tuple(each.instructions.empty(), each.instructions.size(), each.seed, each.program);
  });

  // Only the first crashes at a site are reduced, and they speak for the rest.
  std::map<std::string, std::string> known_sites;
  std::map<std::pair<bool, std::string>, std::vector<Finding>> by_name;
  for (const Finding& finding : findings) {
    std::string name = known.name_of(finding);
    if (finding.has_crash_site()) name = known_sites.emplace(finding.symptom, name).first->second;
    by_name[{!name.empty(), name.empty() ? finding.signature() : name}].push_back(finding);
  }
  std::vector<Group> groups;
  groups.reserve(by_name.size());
  for (auto& [key, members] : by_name) groups.push_back({key.second, key.first, std::move(members)});
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return std::pair(!group.is_known, group.findings.size()); });
  return groups;
}

}  // namespace ptxrun::fuzz
