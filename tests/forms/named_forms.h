// The rows of the form table as coverage counts them.
#pragma once

#include <map>
#include <set>

#include "interp/ir/link.h"

namespace ptxrun::testing {

/// A row under one of its names.
struct NamedForm {
  const isa::Form* form;
  std::string name;
  std::shared_ptr<const isa::Form> required;  ///< The row without its optional modifiers.
  std::vector<isa::Mnemonic> spellings;       ///< Of that.

  bool exists_on_gpu() const;
  bool is_executed() const;
  std::string example() const;
};

std::vector<NamedForm> named_forms();

/// What some programs contain.
class FormsSeen {
 public:
  void add(const ir::Program& program);
  bool contains(const NamedForm& form) const;

  std::set<isa::Special> registers;

 private:
  std::map<std::string, std::set<const isa::Form*>> forms_;  ///< By name.
};

}  // namespace ptxrun::testing
