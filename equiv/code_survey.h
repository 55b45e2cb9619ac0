#pragma once

#include <set>

#include "equiv/pair.h"

namespace ptxrun::equiv {

/// The function itself, and then the definitions of all that it may call.
std::vector<const ir::Function*> functions_reached_from(const ir::Program& program, const ir::Function& function);

/// What appears in the code that each side's function or kernel can reach.
struct CodeSurvey {
  void add(size_t side, const ir::Program& program, const ir::Function& function);
  /// Those of both sides. If only a few are peculiar to one side, they count as tested.
  std::vector<Constant> all_constants() const;

  BySide<std::set<Constant>> constants;
  BySide<bool> has_unspecified_results = {};  ///< See Pair.
  std::set<std::string> globals;              ///< The names of .global variables.
  /// It has collectives, barriers or shared memory, or it asks which thread it is.
  bool involves_block = false;
  bool involves_warpgroup = false;
  /// It prints, allocates, or asks which block it is, so what it does depends on the other calls in a launch.
  bool involves_launch = false;
  bool may_recurse = false;
};

}  // namespace ptxrun::equiv
