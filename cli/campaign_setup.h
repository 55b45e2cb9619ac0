// From the flags of `fuzz` to what a campaign tests, and on which programs.
#pragma once

#include <set>

#include "cli/commands.h"
#include "fuzz/program_source.h"
#include "fuzz/subject.h"

namespace ptxrun::cli {

/// Its functions throw BadInput or CannotRunHere.
class CampaignSetup {
 public:
  /// Asks the GPU and the compilers what they are, unless the flags need none.
  explicit CampaignSetup(const Flags& flags);

  /// The interpreter's options, with the release of the compiler that is tested.
  const InterpreterOptions& model() const { return model_; }
  /// Says on standard error which cases of --from it leaves out.
  fuzz::ProgramSource make_source() const;
  /// Each call's subjects have a worker of their own.
  std::vector<fuzz::Subject> make_subjects() const { return subjects_on(make_gpu()); }
  /// Names all that must stay the same within a campaign. Journals store this text.
  std::string settings(const fuzz::ProgramSource& source) const;

 private:
  std::shared_ptr<Gpu> make_gpu() const;
  std::vector<fuzz::Subject> subjects_on(const std::shared_ptr<Gpu>& gpu) const;

  Flags flags_;
  std::set<unsigned> levels_;
  const isa::Profile* profile_ = nullptr;
  std::string device_ = "the interpreter";
  InterpreterOptions model_;
  std::string newest_version_;  ///< Of the PTX that the tested compiler knows; empty if it does not say.
  bool can_link_ = true;
};

}  // namespace ptxrun::cli
