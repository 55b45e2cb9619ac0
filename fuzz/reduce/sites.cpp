#include "fuzz/reduce/sites.h"

#include <algorithm>

namespace ptxrun::reduce {

void for_each_site(const Draft& draft, const std::function<void(const Site&)>& visit) {
  for (const Function* function : draft.functions()) {
    if (!function->is_defined) continue;
    const Flow flow(*function);
    const Roles roles = find_roles(draft, flow);
    const bool is_kernel = function == &draft.kernel();
    for (uint32_t i = 0; i < flow.end(); ++i) {
      if (function->body[i].is_instruction()) visit({flow, roles, i, is_kernel});
    }
  }
}

std::vector<uint32_t> ids_where(const Draft& draft, const std::function<bool(const Site&)>& wanted) {
  std::vector<uint32_t> ids;
  for_each_site(draft, [&](const Site& site) {
    if (wanted(site)) ids.push_back(site.statement().id);
  });
  std::ranges::sort(ids);
  return ids;
}

}  // namespace ptxrun::reduce
