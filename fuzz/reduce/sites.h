#pragma once

#include <functional>

#include "fuzz/reduce/roles.h"

namespace ptxrun::reduce {

/// One instruction of the best draft, for passes to choose from.
struct Site {
  const Flow& flow;
  const Roles& roles;
  uint32_t index;
  bool is_in_kernel;

  const Statement& statement() const { return flow.function().body[index]; }
};
void for_each_site(const Draft& draft, const std::function<void(const Site&)>& visit);
std::vector<uint32_t> ids_where(const Draft& draft, const std::function<bool(const Site&)>& wanted);

}  // namespace ptxrun::reduce
