#pragma once

#include <set>

#include "equiv/pair.h"

namespace ptxrun::equiv {

/// The function itself, and then the definitions of all that it may call.
std::vector<const ir::Function*> functions_reached_from(const ir::Program& program, const ir::Function& function);

/// What appears in the code that some functions or kernels can reach.
struct CodeSurvey {
  void add(const ir::Program& program, const ir::Function& function);

  std::set<Constant> constants;
  std::set<std::string> globals;  ///< The names of .global variables.
  /// It has collectives, barriers or shared memory, or it asks which thread it is.
  bool involves_block = false;
  bool involves_warpgroup = false;
  /// It prints, allocates, or asks which block it is, so what it does depends on the other calls in a launch.
  bool involves_launch = false;
};

}  // namespace ptxrun::equiv
