#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "grammar/diagnostics.h"
#include "interp/ir/program.h"

namespace ptxrun::ir {

/// Functions that the driver provides to every program. Those of the device runtime are told apart by name.
enum class SystemCall : uint8_t { kPrintf, kMalloc, kFree, kAssertFail, kDeviceRuntime };
std::optional<SystemCall> system_call_named(std::string_view name);

class DeferredFunctions;

/// Modules whose external names have been resolved against each other.
class Program {
 public:
  /// Null if a name is defined twice, or used and never defined. `deferred` has what the modules still lack.
  static std::unique_ptr<Program> link(std::vector<std::unique_ptr<Module>> modules, Diagnostics& diagnostics,
                                       std::vector<std::shared_ptr<DeferredFunctions>> deferred = {});

  const std::vector<std::unique_ptr<Module>>& modules() const { return modules_; }

  /// The definition behind a declaration. System calls and dynamic shared memory have none, and stand for themselves.
  const Function& definition(const Function& function) const;
  const Variable& definition(const Variable& variable) const;

  // These two read the deferred functions that they need, and throw InvalidPtx if those have errors.
  std::vector<const Function*> kernels() const;
  /// A defined function of any linkage.
  const Function* function_named(std::string_view name) const;

  /// The functions that an indirect call may reach.
  const std::vector<const Function*>& address_taken() const { return address_taken_; }

 private:
  void note_taken_addresses(const Module& module);
  /// Reports the undefined names that the module's functions use, from function number `first` on.
  void check_uses(const Module& module, size_t first, Diagnostics& diagnostics) const;
  /// Reads one deferred function, or with no name all of them.
  void read_deferred(std::optional<std::string_view> name) const;

  std::vector<std::unique_ptr<Module>> modules_;
  std::vector<std::shared_ptr<DeferredFunctions>> deferred_;
  std::map<std::string_view, const Function*> functions_;
  std::map<std::string_view, const Variable*> variables_;
  std::vector<const Function*> address_taken_;
};

}  // namespace ptxrun::ir
