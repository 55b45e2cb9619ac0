#pragma once

#include <functional>
#include <span>

#include "interp/ir/program.h"
#include "interp/isa/profile.h"
#include "support/bytes.h"
#include "support/dim3.h"
#include "support/errors.h"

namespace ptxrun {
namespace machine {
class DepartureLog;
class Host;
class Observer;
class Supervisor;
}  // namespace machine

/// One launch of a loaded kernel, whose arguments already hold device addresses.
struct KernelCall {
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes = 0;
  std::span<const Bytes> arguments;
  std::function<void(std::string_view)> print = {};
  std::optional<uint64_t> max_steps = {};
  uint64_t id = 1;  ///< %gridid
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
  std::vector<machine::Observer*> observers = {};  ///< The program must have been loaded as observed.
  machine::Host* host = nullptr;
  machine::Supervisor* supervisor = nullptr;  ///< With one, there is no step limit but `max_steps`.
  bool holds_printed_text = true;
  std::optional<uint64_t> stack_limit = {};  ///< cudaLimitStackSize
  std::span<const uint64_t> sample = {};     ///< See LaunchConfig.
  machine::DepartureLog* departures = nullptr;
  std::span<uint64_t> counters = {};  ///< See machine/counters.h. The program must have been loaded as counted.
};

/// A call's sizes in blocks, after the kernel's directives are applied.
struct LaunchShape {
  Dim3 grid;
  std::optional<Dim3> cluster;
};

/// Throws BadInput unless the GPU would start this launch.
LaunchShape check_launch(const ir::Function& kernel, const KernelCall& call, const isa::Limits& limits);

}  // namespace ptxrun
