#pragma once

#include <functional>
#include <string>
#include <vector>

#include "interp/ir/program.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Writes a one-thread kernel around a call or some instructions. Each result comes back in a buffer of its own.
class HarnessWriter {
 public:
  explicit HarnessWriter(Launch& launch) : launch_(launch) {}

  void add_line(std::string_view line);
  void add_function(std::string_view text);
  /// Declares a parameter for the launch's last argument, and returns its name.
  std::string add_parameter();
  /// Stores `registers`, which are of `type`, to be shown as `name`.
  void add_result(std::string name, isa::Type type, const std::vector<std::string>& registers);
  /// Calls the function and stores its results. `add_argument(i)` must add the value of its input `i` to the launch.
  void add_call(const ir::Function& function, const std::function<void(size_t)>& add_argument);
  /// Only the call, whose results and inputs the kernel has declared under these names.
  void add_call_of(const ir::Function& function, std::span<const std::string> result_names,
                   std::span<const std::string> input_names);

  /// Appends the kernel to the file, and makes it the launch's kernel.
  void append_to(PtxFile& file);

 protected:
  Launch& launch_;
  std::vector<size_t> results_;  ///< Indexes of buffers.

 private:
  std::string functions_;
  std::string parameters_;
  std::string body_;
};

}  // namespace ptxrun
