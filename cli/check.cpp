#include "cli/output.h"
#include "interp/ir/checker.h"
#include "interp/launch/ptx_files.h"
#include "support/files.h"

namespace ptxrun::cli {

ExitStatus check(const Flags& flags) {
  Diagnostics diagnostics;
  for (const std::string& file : flags.inputs) {
    for (PtxFile& module : all_modules_in({file, read_source_file(file)}))
      ir::check_module(file, std::move(module.text), diagnostics);
  }
  if (!diagnostics.empty()) throw InvalidPtx(diagnostics);
  if (flags.json) print_json({{"status", "ok"}, {"diagnostics", Json::array()}});
  return kFine;
}

}  // namespace ptxrun::cli
