// Whether a kernel's results are well defined, judged by running it again with other choices of what PTX leaves open.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/verdict/reruns.h"
#include "interp/compile.h"

namespace ptxrun {

struct Dependence {
  /// Where several apply, the last of them is given.
  enum class Kind : uint8_t {
    kNone,
    kNanPayload,  ///< On the sign or payload of a NaN that an instruction made.
    kSchedule,    ///< On the order of threads and blocks, or on when asynchronous work lands.
    kUndefined,   ///< On a value that PTX leaves open; or the kernel does what the manual forbids.
  };

  Kind kind = Kind::kNone;
  std::string reason = {};  ///< One line: "out[3] changes with the order of threads".
  /// For each of the launch's buffers, each byte of the elements that some run changed. All of them if a run faulted.
  std::vector<std::vector<bool>> varied = {};

  explicit operator bool() const { return kind != Kind::kNone; }
};

/// `plain` is what `options` gave for the launch, and `program` is `compile(launch.files)`. Takes up to seven more
/// runs. Set `options.max_steps` where speed matters: a loop that an undefined value keeps going runs to that limit.
Dependence dependence_of(const Launch& launch, const std::shared_ptr<const ir::Program>& program, const Outcome& plain,
                         const InterpreterOptions& options = {});
/// The same, sharing runs with others. It looks at what `launch` reads back, which may be less than they hold.
Dependence dependence_of(const Launch& launch, const Outcome& plain, Reruns& reruns);

}  // namespace ptxrun
