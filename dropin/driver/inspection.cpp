// Capturing launches, and stopping at them in the debugger.
#include "dropin/driver/inspection.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "dropin/capture/case_folder.h"
#include "dropin/capture/debugger.h"
#include "dropin/capture/kernel_names.h"
#include "dropin/capture/launch_choice.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/settings.h"
#include "interp/launch/compiler_choice.h"
#include "support/environment.h"
#include "support/source_names.h"
#include "support/temporary_folder.h"

namespace ptxrun::dropin {
namespace {

/// Each word of the command has a variable of its own, so that nothing needs quoting.
std::vector<std::string> debugger_command() {
  std::vector<std::string> words;
  while (const char* const word = std::getenv(fmt::format("PTXRUN_DEBUGGER_{}", words.size()).c_str()))
    words.emplace_back(word);
  return words;
}

/// Decided as the library is loaded, since it must come before any allocation.
const bool kIsInspecting = [] {
  if (environment_value("PTXRUN_CAPTURE").empty() && debugger_command().empty()) return false;
  device_memory().addresses.use_unlikely_addresses();
  return true;
}();

bool is_multimem(const ir::Instruction& instruction) { return instruction.mnemonic->family() == Family::kMultimem; }

class Inspector {
 public:
  Inspector()
      : choice_(environment_value("PTXRUN_KERNEL"), number_in("PTXRUN_SKIP").value_or(0),
                number_in("PTXRUN_LAUNCHES")) {
    if (const std::string path = environment_value("PTXRUN_CAPTURE"); !path.empty())
      folder_.emplace(std::filesystem::absolute(path));
  }

  void inspect(const CUfunc_st& function, const KernelCall& call) {
    ++launches_;
    if ((folder_ || debugger_.is_attached()) && choice_.takes(function.name)) take(function, call);
    // Only the sanitizer follows what kernels write.
    if (function.module->options.observed) return;
    for (const auto* allocation : device_memory().list())
      device_memory().shadow_at(allocation->region.base).mark_all_written();
  }

 private:
  void take(const CUfunc_st& function, const KernelCall& call) {
    capture::Snapshot snapshot =
        capture::take_snapshot(function.module->loaded.image(), function.kernel, call, device_memory());
    if (function.code().has_instruction(is_multimem))
      snapshot.warnings.emplace_back("a case has one device, so the kernel's multimem instructions will fault");
    snapshot.launch.gpu = &device_profile();
    const std::string launch = fmt::format("launch {} of {}", launches_, program_invocation_short_name);
    const std::string title = fmt::format("{}: {}", launch, demangled(function.name));
    std::optional<TemporaryFolder> temporary;
    const std::filesystem::path file = folder_ ? folder_->add(snapshot, title, compiler_in_environment())
                                               : capture::CaseFolder(temporary.emplace().path()).add(snapshot, title);
    for (const std::string& warning : snapshot.warnings)
      complain(fmt::format("warning: {}: {}", folder_ ? file.string() : launch, warning));
    if (!debugger_.is_attached()) return;
    std::fflush(stdout);
    debugger_.debug(file, fmt::format("{}: {}<<<{}, {}>>>", launch, capture::short_name_of(function.name),
                                      coordinates(call.grid), coordinates(call.block)));
  }

  capture::LaunchChoice choice_;
  std::optional<capture::CaseFolder> folder_;
  capture::Debugger debugger_{debugger_command()};
  uint64_t launches_ = 0;
};

}  // namespace

bool is_inspecting() { return kIsInspecting; }

void inspect(const CUfunc_st& function, const KernelCall& call) {
  if (kIsInspecting) the<Inspector>().inspect(function, call);
}

}  // namespace ptxrun::dropin
