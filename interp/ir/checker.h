#pragma once

#include <memory>
#include <span>
#include <string>

#include "grammar/diagnostics.h"
#include "interp/ir/program.h"

namespace ptxrun::ir {

class ModuleChecker;

/// Parses and checks a module's source, some parts at a time.
class ModuleReader {
 public:
  explicit ModuleReader(Module& module);
  ~ModuleReader();

  /// The first parts begin with the header. Each function comes with its prototypes and its callees, or after them.
  void read(std::span<const std::string_view> parts, Diagnostics& diagnostics);

 private:
  Module& module_;
  std::unique_ptr<ModuleChecker> checker_;
};

/// Parses and checks one file, accepting what ptxas accepts. Null if it has errors.
std::unique_ptr<Module> check_module(std::string name, std::string text, Diagnostics& diagnostics);

}  // namespace ptxrun::ir
