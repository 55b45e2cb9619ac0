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

  std::map<std::tuple<bool, std::string, Standing>, std::vector<Finding>> by_name;
  for (const Finding& finding : findings) {
    const std::string bug = known.name_of(finding);
    std::string name = bug.empty() ? finding.signature() : bug;
    if (finding.is_original) name += ", in the original " + finding.original;
    by_name[{!bug.empty(), name, finding.standing}].push_back(finding);
  }
  std::vector<Group> groups;
  groups.reserve(by_name.size());
  for (auto& [key, members] : by_name)
    groups.push_back({std::get<std::string>(key), std::get<bool>(key), std::move(members)});
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) {
    return std::tuple(group.is_new(), !group.is_known, group.findings.size());
  });
  return groups;
}

}  // namespace ptxrun::fuzz
