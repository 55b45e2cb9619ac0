// The output of --trace and --stats.
#pragma once

#include <fstream>

#include "cli/cases.h"
#include "cli/output.h"
#include "interp/observe/statistics.h"
#include "interp/observe/tracer.h"

namespace ptxrun::cli {

/// Writes a trace as the flags ask. Throws BadInput.
class TraceWriter {
 public:
  TraceWriter(const Flags& flags, const NamedCase& traced);
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;

  machine::Observer& observer() { return tracer_; }
  void finish();

 private:
  bool has_file() const { return !flags_.trace.file.empty() && flags_.trace.file != "-"; }
  std::ostream& out();
  void write(const observe::TraceLine& line);
  void check();

  const Flags& flags_;
  observe::Tracer tracer_;
  std::ofstream file_;
  bool is_empty_ = true;
};

Json to_json(const observe::Statistics& statistics);

}  // namespace ptxrun::cli
