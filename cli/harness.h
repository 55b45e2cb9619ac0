#pragma once

#include <string>
#include <vector>

#include "cli/output.h"
#include "interp/harness_writer.h"

namespace ptxrun::cli {

/// Runs the one-thread kernel of `call` and `eval`.
class Harness : public HarnessWriter {
 public:
  using HarnessWriter::HarnessWriter;

  /// Appends the kernel to `file`, runs the launch, and shows the results and any other buffers.
  ExitStatus run(const Flags& flags, PtxFile& file);
  /// The same, and then the GPU's verdict, under `name`.
  ExitStatus cross_check(const Flags& flags, PtxFile& file, const std::string& name);

 private:
  std::vector<Shown> shown_of(const Outcome& outcome) const;
};

}  // namespace ptxrun::cli
