#pragma once

#include <string>
#include <vector>

#include "cli/output.h"
#include "launch/launch.h"

namespace ptxrun::cli {

/// Writes the one-thread kernel that `call` and `eval` run. Each result comes back in a buffer of its own.
class Harness {
 public:
  explicit Harness(Launch& launch) : launch_(launch) {}

  void add_line(std::string_view line);
  void add_function(std::string_view text);
  /// Declares a parameter for the launch's last argument, and returns its name.
  std::string add_parameter();
  /// Stores `registers`, which are of `type`, to be shown as `name`.
  void add_result(std::string name, isa::Type type, const std::vector<std::string>& registers);

  /// Appends the kernel to `file`, runs the launch, and shows the results and any other buffers.
  ExitStatus run(const Flags& flags, PtxFile& file);
  /// The same, and then the GPU's verdict, under `name`.
  ExitStatus cross_check(const Flags& flags, PtxFile& file, const std::string& name);

 private:
  void append_to(PtxFile& file);
  std::vector<Shown> shown_of(const Outcome& outcome) const;

  Launch& launch_;
  std::string functions_;
  std::string parameters_;
  std::string body_;
  std::vector<size_t> results_;  ///< Indexes of buffers.
};

}  // namespace ptxrun::cli
