#pragma once

#include <map>
#include <memory>

#include "api/cpp/c_interface.h"
#include "interp/departure_notes.h"
#include "interp/ir/link.h"
#include "interp/launch/inputs/selection.h"
#include "interp/suppressions.h"

namespace ptxrun::library {

class Caller;

/// A program that stays loaded, for launches from any thread. Those that overlap in time each get a device of their
/// own, so the caller must keep them apart if the module has state.
class Module {
 public:
  /// Throws InvalidPtx, WrongGpu or OutOfDeviceMemory.
  Module(Selection code, const InputOptions& inputs, isa::CompilerRelease compiler, const Options& options,
         sanitize::Suppressions suppressions);
  ~Module();

  const ir::Program& program() const { return *program_; }
  /// The variables in .global and .const memory, inside functions too.
  const std::vector<const ir::Variable*>& variables() const { return variables_; }
  /// Whether one launch can leave something for the next.
  bool has_state() const { return !variables_.empty() || has_heap_; }
  /// Where the variable of this number lies on the host, until the process forks.
  std::byte* host_address_of(size_t variable);

  /// Gives each variable the value that it has come to have in an earlier compilation of the same source. Throws
  /// BadInput if that may hold an address, which would mean something else here.
  void take_variables_from(const Module& earlier);

  struct Findings {
    std::optional<Fault> fault;
    std::vector<sanitize::Report> reports;
    std::vector<std::string> warnings;  ///< Of departures from the manual that no earlier launch has met.
  };
  /// Runs a kernel, or a .func in one thread. Throws BadInput or CannotRunHere.
  Findings launch(const ir::Function& routine, const Shape& shape, std::span<const std::byte> values,
                  std::span<const HostArray> arrays, Caller& caller);

 private:
  struct Device;
  class Lease;

  std::unique_ptr<Device> make_device();
  /// The kernel that calls a .func, for arguments of so many bytes in all.
  const ir::Function& harness_of(const ir::Function& routine, uint64_t value_bytes);

  Options options_;
  sanitize::Suppressions suppressions_;
  isa::Profile gpu_;
  DepartureNotices notices_;
  std::shared_ptr<const ir::Program> program_;
  std::vector<const ir::Variable*> variables_;
  bool has_heap_ = false;
  bool has_atomics_ = false;
  std::vector<std::byte*> host_addresses_;
  std::map<std::pair<const ir::Function*, uint64_t>, std::unique_ptr<const ir::Module>> harnesses_;
  std::vector<std::unique_ptr<Device>> idle_;
};

}  // namespace ptxrun::library
