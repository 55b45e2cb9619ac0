#pragma once

#include <map>
#include <string>

#include "interp/ir/link.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Collects text to insert into a program's source files.
class Insertions {
 public:
  explicit Insertions(const ir::Program& program) : program_(program) {}

  /// `where` points into a module's source. Texts for the same position keep their order.
  void add(const char* where, std::string_view text) { texts_[where] += text; }
  /// Returns the launch with the edited files in place of its own.
  Launch applied_to(Launch launch) const;

 private:
  const ir::Program& program_;
  std::map<const char*, std::string> texts_;
};

/// Calls `visit(function, instruction)` for the whole program, in the order of its text.
template <class Visit>
void for_each_instruction(const ir::Program& program, const Visit& visit) {
  for (const auto& module : program.modules()) {
    for (const ir::Function& function : module->functions) {
      for (const ir::Instruction& instruction : function.body) visit(function, instruction);
    }
  }
}

}  // namespace ptxrun
