// A library has thousands of kernels, and a program launches a few. The others need not be parsed.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>

#include "grammar/outline.h"
#include "interp/ir/checker.h"
#include "interp/ir/link.h"

namespace ptxrun::ir {

/// The functions of a module that nothing else depends on, until they are asked for.
class DeferredFunctions {
 public:
  /// Reads the rest of the module. Functions with one of the `shared` names are linked with other files.
  DeferredFunctions(Module& module, syntax::Outline outline, std::span<const std::string_view> shared,
                    Diagnostics& diagnostics);

  const Module& module() const { return module_; }
  /// Adds a function and all that it calls to the module, or with no name all functions. False if there was nothing to
  /// add.
  bool read(std::optional<std::string_view> name);

  /// After an error in a deferred function, the module can no longer be used.
  Diagnostics errors;

 private:
  /// Takes these functions and their callees out of `unread_`, and gives their texts in the file's order.
  std::vector<std::string_view> take(std::vector<std::string_view> names);

  Module& module_;
  syntax::Outline outline_;
  ModuleReader reader_;
  std::unordered_multimap<std::string_view, const syntax::Outline::Function*> unread_;
};

/// Links the sources with their functions deferred. Null if what had to be read at once has errors.
std::unique_ptr<Program> link_deferring(std::vector<std::unique_ptr<Source>> sources);

}  // namespace ptxrun::ir
