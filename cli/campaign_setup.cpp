#include "cli/campaign_setup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/cases.h"
#include "fuzz/baseline.h"
#include "gpu/faced_compiler.h"
#include "gpu/ptxas.h"
#include "gpu/verdict/older_version.h"
#include "grammar/diagnostics.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

/// Level 0 gets one program in this many, since it compiles hardly faster than level 4 and few bugs show only there.
constexpr uint32_t kOneInAtLevel0 = 4;

void tell_of_skipped(std::string_view name, std::string_view reason) {
  std::cerr << fmt::format("ptxrun: skipping {}: {}\n", name, split_once(trim(reason), '\n').first);
}

std::vector<fuzz::RealKernel> kernels_to_mutate(Flags flags, const std::string& newest_version, bool can_link) {
  for (const std::string& input : flags.fuzz.from) {
    if (!std::filesystem::is_directory(input) && extension_of(input) != ".toml") {
      throw BadInput(
          fmt::format("--from takes cases (.toml) or folders of them, and {} is neither; "
                      "'ptxrun run --save-case' and 'ptxrun exec --capture' make cases",
                      input));
    }
  }
  flags.inputs = flags.fuzz.from;
  flags.seed.reset();  // It chooses the mutants, and each case keeps its own inputs.
  std::vector<fuzz::RealKernel> kernels;
  std::set<std::filesystem::path> seen;
  for (const NamedCase& named : cases_of(flags)) try {
      if (!seen.insert(weakly_canonical(absolute(named.file))).second) continue;
      Launch launch = prepare(named.launch);
      verify(launch);
      if (launch.files.size() > 1 && !can_link) {
        tell_of_skipped(named.name(), "it has several files, and the driver cannot link the code of a later ptxas");
      } else if (std::optional<Launch> lowered = with_version_at_most(std::move(launch), newest_version)) {
        kernels.push_back({{named.name(), std::move(*lowered)}, named.launch.print});
      } else {
        tell_of_skipped(named.name(), "the compiler knows PTX only up to " + newest_version);
      }
    } catch (const WrongGpu& error) {
      tell_of_skipped(named.name(), error.what());
    } catch (const InvalidPtx& error) {
      tell_of_skipped(named.name(), error.what());
    }
  return kernels;
}

}  // namespace

CampaignSetup::CampaignSetup(const Flags& flags)
    : flags_(flags),
      levels_(flags.levels.empty() ? std::set{0U, 4U} : std::set(flags.levels.begin(), flags.levels.end())) {
  if (flags.all_ptxas.size() > 1)
    throw BadInput("fuzz tests one --ptxas; give the one to compare it with as --baseline");
  if (flags.fuzz.emit) flags_.fuzz.no_gpu = true;
  const bool compares = flags.fuzz.baseline && !flags.fuzz.emit;
  if (compares && flags.fuzz.no_gpu && (flags.ptxas.empty() || flags.fuzz.baseline->empty()))
    throw BadInput("with --no-gpu, --baseline compares two ptxas programs; name the other with --ptxas");

  const std::shared_ptr<Gpu> gpu = make_gpu();
  if (gpu != nullptr) {
    device_ = gpu->info().description();
    flags_ = for_device(flags_, *gpu);
  }
  profile_ = gpus_to_try(input_options_for(flags_).gpu).front();
  if (gpu == nullptr && profile_ != &isa::default_profile()) device_ += fmt::format(" as {}", profile_->id);
  model_ = interpreter_options_for(flags_);
  if (gpu == nullptr && flags.ptxas.empty()) return;
  const fuzz::Subject compiler = subjects_on(gpu).back();
  model_ = modeling(compiler.release, model_);
  newest_version_ = fuzz::newest_version_for(compiler, *profile_);
  if (const auto linker = gpu != nullptr ? compiler_of(gpu->info()) : std::nullopt)
    can_link_ = compiler.release <= linker;
  if (compares) fuzz::require_usable_baseline(compiler, *profile_);
}

fuzz::ProgramSource CampaignSetup::make_source() const {
  if (flags_.fuzz.from.empty()) return fuzz::ProgramSource(*profile_, newest_version_);
  fuzz::ProgramSource source(kernels_to_mutate(flags_, newest_version_, can_link_), model_);
  for (const mutate::Skipped& each : source.skipped()) tell_of_skipped(each.name, each.reason);
  if (source.originals() == 0) throw BadInput("none of the cases of --from can be mutated");
  return source;
}

std::shared_ptr<Gpu> CampaignSetup::make_gpu() const {
  return flags_.fuzz.no_gpu ? nullptr : std::make_shared<Gpu>(DriverOptions{flags_.driver}, Seconds(flags_.timeout));
}

std::vector<fuzz::Subject> CampaignSetup::subjects_on(const std::shared_ptr<Gpu>& gpu) const {
  const std::optional<std::string>& baseline = flags_.fuzz.baseline;
  std::vector<fuzz::Subject> subjects;
  // A baseline asks only how two compilers differ.
  if (gpu == nullptr && !baseline) subjects = fuzz::interpreter_subjects(model_, flags_.fuzz.from.empty());
  if (gpu == nullptr && flags_.ptxas.empty()) return subjects;
  const auto subject_for = [&](const std::string& ptxas, unsigned level) {
    return fuzz::compiler_subject({gpu, ptxas, profile_->architecture.sm, Seconds(flags_.timeout)}, level);
  };
  for (const unsigned level : levels_) {
    fuzz::Subject& subject = subjects.emplace_back(subject_for(flags_.ptxas, level));
    if (baseline) subject.baseline = std::make_shared<fuzz::Subject>(subject_for(*baseline, level));
    if (level == 0 && flags_.levels.empty() && gpu != nullptr) subject.one_in = kOneInAtLevel0;
  }
  return subjects;
}

std::string CampaignSetup::settings(const fuzz::ProgramSource& source) const {
  const std::optional<std::string>& baseline = flags_.fuzz.baseline;
  // Whether a finding is a regression holds only for these two releases, which may be replaced at their paths.
  const auto describe_ptxas = [&](const std::string& program) {
    const std::string version = baseline ? version_of_ptxas(program) : "unknown";
    return version == "unknown" ? program : fmt::format("{} ({})", program, version);
  };
  std::string text = device_;
  if (!flags_.ptxas.empty()) text += " with " + describe_ptxas(flags_.ptxas);
  if (!flags_.ptxas.empty() || !flags_.fuzz.no_gpu)
    text += fmt::format(" at level{} {}", levels_.size() > 1 ? "s" : "", fmt::join(levels_, " and "));
  if (baseline) text += ", against " + (baseline->empty() ? "the driver" : describe_ptxas(*baseline));
  if (source.originals() > 0) {
    text += fmt::format(", from {} case{} (digest {:08x})", source.originals(), source.originals() > 1 ? "s" : "",
                        static_cast<uint32_t>(source.digest()));
  }
  return text;
}

}  // namespace ptxrun::cli
