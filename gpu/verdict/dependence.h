// Tests whether a kernel's results are well defined, by running it again with other choices of what PTX leaves open.
// A dependence that it reports is real. It only samples the choices, so it can miss one.
#pragma once

#include "interp/interpreter.h"

namespace ptxrun {

class Reruns;

/// What a launch's results depend on besides its inputs.
struct Dependence {
  /// If several apply, the last of them is given.
  enum class Kind : uint8_t {
    kNone,
    kNanPayload,  ///< On the sign or payload of a computed NaN.
    kSchedule,    ///< On the order of threads and blocks, or on when asynchronous work completes.
    kUndefined,   ///< On a value that PTX leaves open; or the kernel does what the manual forbids.
  };

  Kind kind = Kind::kNone;
  std::string reason = {};  ///< One line, such as "out[3] changes with --schedule 2".
  /// For each buffer, marks the bytes of the elements that some run changed. A run that faults marks them all.
  std::vector<std::vector<bool>> varied = {};

  explicit operator bool() const { return kind != Kind::kNone; }
};

/// `plain` is what `options` gave for the launch, and `program` is `compile(launch.files)`. Takes up to seven more
/// runs. Set `options.max_steps` where speed matters: a loop that an undefined value keeps going runs to that limit.
Dependence dependence_of(const Launch& launch, const std::shared_ptr<const ir::Program>& program, const Outcome& plain,
                         const InterpreterOptions& options = {});
/// Uses runs that the caller keeps. `launch` may leave out globals that they have, which are then ignored.
Dependence dependence_of(const Launch& launch, const Outcome& plain, Reruns& reruns);

}  // namespace ptxrun
