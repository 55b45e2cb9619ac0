// Runs a program with our libraries in place of NVIDIA's.
#include <fmt/format.h>
#include <paths.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "cli/programs.h"
#include "cli/watched_program.h"
#include "dropin/capture/case_folder.h"
#include "dropin/capture/launch_choice.h"
#include "dropin/static_runtime.h"
#include "interp/launch/compiler_choice.h"
#include "interp/launch/gpu_choice.h"
#include "interp/launch/inputs/binary_modules.h"
#include "support/elf.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

/// nvcc also links the runtime into clients of the Driver API, which may never call it, so those are let through.
/// A program with no kernels imports only the call that unregisters them.
bool needs_static_runtime(std::string_view program) {
  if (!elf::is_elf(program) ||
      std::ranges::count(elf::sections_of(program), ".nvFatBinSegment", &elf::Section::name) == 0)
    return false;
  return std::ranges::none_of(elf::imports_of(program), [](std::string_view name) {
    return is_one_of(name, {"__cudaRegisterFatBinary", "__cudaUnregisterFatBinary", "cuInit"});
  });
}

void prepare_environment(const Flags& flags) {
  const fs::path libraries = own_library("libcuda.so.1").parent_path();
  // The auditor redirects the loader, but some frameworks search LD_LIBRARY_PATH themselves.
  add_to_list("LD_LIBRARY_PATH", libraries);
  add_auditor(libraries / "libredirect.so");
  // For nvidia-smi. Without PATH, a shell has a default, which must not be lost.
  setenv("PATH", _PATH_DEFPATH, 0);
  add_to_list("PATH", libraries / "bin");
  // ccache cannot see what the auditor adds to a compiler's command, so it would mix these objects up with others.
  add_to_list("CCACHE_NAMESPACE", "ptxrun");
  // PyTorch and pytest find their plugins there, in any Python and however ptxrun was installed.
  add_to_list("PYTHONPATH", libraries / "python", /*at_end=*/true);
  if (flags.max_steps) set_variable("PTXRUN_MAX_STEPS", std::to_string(*flags.max_steps));
  if (flags.kernel_timeout) set_variable("PTXRUN_TIMEOUT", fmt::to_string(*flags.kernel_timeout));
  if (!flags.compiler.empty() || compiler_in_environment())
    set_variable(kCompilerVariable, format_as(chosen_compiler(flags.compiler)));
  if (flags.no_contraction) set_variable("PTXRUN_CONTRACTION", "off");
  if (flags.async == "late") set_variable("PTXRUN_ASYNC", flags.async);
  if (flags.schedule != 0) set_variable("PTXRUN_SCHEDULE", std::to_string(flags.schedule));
  set_variable("PTXRUN_CORES", std::to_string(flags.cores));
  set_variable("PTXRUN_GPUS", std::to_string(flags.gpus));
  if (!flags.autotune.empty()) set_variable("PTXRUN_AUTOTUNE", flags.autotune);
}

/// The program asks what the device is before it loads any code, so its own fatbins are all that can choose in time.
void choose_gpu(const Flags& flags, const fs::path& program) {
  if (!flags.gpu.empty()) return set_variable(kGpuVariable, std::string(isa::profile_named(flags.gpu).id));
  if (gpu_in_environment() != nullptr) return;
  try {
    if (const isa::Profile* const gpu = later_gpu_for(InputFile(program))) {
      std::cerr << "ptxrun: " << explain_later_gpu(flags.inputs.front(), *gpu) << '\n';
      set_variable(kGpuVariable, std::string(gpu->id));
    }
  } catch (const BadInput&) {
    return;  // The driver reports a damaged fatbin if the program loads it.
  }
}

/// The debugger finds --max-steps in the environment. Files are absolute, since the program may change its folder.
std::vector<std::string> debugger_command(const Flags& flags) {
  std::vector<std::string> words = {fs::read_symlink("/proc/self/exe"), "debug", "--async=" + flags.async,
                                    fmt::format("--schedule={}", flags.schedule)};
  if (flags.no_contraction) words.emplace_back("--no-contraction");
  if (flags.sanitize) words.emplace_back("--sanitize");
  if (flags.debug.batch) words.emplace_back("--batch");
  for (const auto& [is_file, text] : flags.debug.inputs) {
    words.emplace_back(is_file ? "--command" : "--eval-command");
    words.push_back(is_file ? fs::absolute(text).string() : text);
  }
  words.emplace_back("--");
  return words;
}

/// Sets up --capture and --debug. Their flags are checked here, so that an error does not wait for the first launch.
void prepare_inspection(const Flags& flags) {
  const auto& [folder, debugs, skip, launches, all] = flags.inspect;
  if (folder.empty() && !debugs) {
    if (flags.kernel || skip != 0 || launches)
      throw BadInput("--kernel, --skip and --launches choose launches for --capture or --debug");
    return;
  }
  const capture::LaunchChoice valid_pattern(flags.kernel.value_or(""));
  if (flags.kernel) set_variable("PTXRUN_KERNEL", *flags.kernel);
  if (skip != 0) set_variable("PTXRUN_SKIP", std::to_string(skip));
  if (launches) set_variable("PTXRUN_LAUNCHES", std::to_string(*launches));
  if (!folder.empty()) {
    const capture::CaseFolder made(folder);
    set_variable("PTXRUN_CAPTURE", fs::absolute(folder));
  }
  if (!debugs) return;
  size_t count = 0;
  const auto next_variable = [&] { return fmt::format("PTXRUN_DEBUGGER_{}", count++); };
  for (const std::string& word : debugger_command(flags)) set_variable(next_variable().c_str(), word);
  unsetenv(next_variable().c_str());
}

}  // namespace

ExitStatus exec(const Flags& flags) {
  prepare_environment(flags);
  const fs::path program = find_program(flags.inputs.front());
  if (needs_static_runtime(read_file(fs::absolute(program)))) {
    throw CannotRunHere(
        fmt::format("{} has the CUDA runtime linked statically, and that needs private tables of NVIDIA's driver. {}",
                    program.string(), dropin::kHowToLinkTheRuntime));
  }
  choose_gpu(flags, fs::absolute(program));
  prepare_inspection(flags);
  if (!watches_program(flags)) replace_process(program, flags.inputs);
  return run_watched(flags, program);
}

}  // namespace ptxrun::cli
