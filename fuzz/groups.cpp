#include "fuzz/groups.h"

#include <algorithm>
#include <map>

namespace ptxrun::fuzz {

std::vector<Group> groups_in(const Journal& journal, const KnownBugs& known) {
  std::vector<Finding> findings;
  for (const Batch& batch : journal.batches())
    findings.insert(findings.end(), batch.findings.begin(), batch.findings.end());
  std::ranges::sort(findings, {}, [](const Finding& each) {
    return std::tuple(!each.is_reduced(), each.instructions.size(), each.seed, each.program);
  });

  std::map<std::pair<bool, std::string>, std::vector<Finding>> by_name;
  for (const Finding& finding : findings) {
    const std::string name = known.name_of(finding);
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
