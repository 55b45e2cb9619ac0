#include "cli/cases.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/stored_scalars.h"
#include "gpu/faced_compiler.h"
#include "gpu/recording.h"
#include "interp/launch/arguments.h"
#include "interp/launch/compiler_choice.h"
#include "support/counts.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

Dim3 parse_extent(std::string_view text, std::string_view flag) {
  std::vector<uint64_t> sizes;
  for (const std::string_view written : split(text, contains(text, "x") ? 'x' : ',')) {
    const std::optional<uint64_t> size = parse_count(trim(written));
    if (!size) throw BadInput(fmt::format("{} takes whole numbers, as in 256 or 16,16, not '{}'", flag, text));
    sizes.push_back(*size);
  }
  return extent_of(sizes, flag);
}

Case overridden(Case launch, const Flags& flags, const isa::Profile* fallback) {
  launch.kernel = flags.kernel.value_or(launch.kernel);
  InputOptions given =
      input_options_for(flags, launch.input_options.gpu != nullptr ? launch.input_options.gpu : fallback);
  if (given.flags.empty())
    std::tie(given.flags, given.folder) = std::tie(launch.input_options.flags, launch.input_options.folder);
  launch.input_options = std::move(given);
  if (!flags.compiler.empty()) launch.compiler = isa::release_named(flags.compiler);
  if (!launch.compiler) launch.compiler = compiler_in_environment();
  if (flags.grid) launch.grid = parse_extent(*flags.grid, "--grid");
  if (flags.block) launch.block = parse_extent(*flags.block, "--block");
  if (flags.cluster) launch.cluster = parse_extent(*flags.cluster, "--cluster");
  launch.cooperative |= flags.cooperative;
  launch.shared_bytes = flags.shared_bytes.value_or(launch.shared_bytes);
  launch.seed = flags.seed.value_or(launch.seed);
  if (!flags.print.empty()) launch.print = flags.print;
  if (!flags.arguments.empty()) launch.arguments = flags.arguments;
  if (!flags.arguments.empty() && !launch.folder.empty()) {
    // Files named on the command line are not relative to the case.
    for (std::string& argument : launch.arguments) {
      argument = with_files_renamed(argument, [](std::string_view name) { return fs::absolute(name).string(); });
    }
  }
  return launch;
}

bool holds_cases(const fs::path& input) {
  if (input != "-") return extension_of(input) == ".toml" || fs::is_directory(input);
  // PTX must have a .version directive, and a case must have the key `ptx`.
  const std::string text = read_source_file(input);
  return !contains(text, ".version") &&
         std::ranges::any_of(split(without_file_marks(text), '\n'),
                             [](std::string_view line) { return trim(split_once(line, '=').first) == "ptx"; });
}

}  // namespace

std::vector<NamedCase> cases_of(const Flags& flags, const isa::Profile* fallback) {
  if (std::ranges::none_of(flags.inputs, holds_cases)) {
    Case launch;
    launch.ptx = flags.inputs;
    return {{{}, overridden(std::move(launch), flags, fallback)}};
  }
  std::vector<NamedCase> cases;
  for (const std::string& input : flags.inputs) {
    if (!holds_cases(input)) throw BadInput(fmt::format("{} is not a case; give either PTX files or cases", input));
    const std::vector<fs::path> files = fs::is_directory(input) ? cases_in(input) : std::vector<fs::path>{input};
    if (files.empty()) throw BadInput(fmt::format("there are no cases (.toml) in {}", input));
    for (const fs::path& file : files) {
      Case stored = read_case(file);
      if (!flags.gpu.empty()) stored.input_options.gpu = &isa::profile_named(flags.gpu);
      if (flags.arguments.empty()) migrate_scalars(stored, file);
      cases.push_back({file != "-" ? file : fs::path(), overridden(std::move(stored), flags, fallback)});
    }
  }
  return cases;
}

InputOptions input_options_for(const Flags& flags, const isa::Profile* fallback) {
  // A wheel has this program in PACKAGES/ptxrun/bin.
  std::error_code has_no_proc;
  const fs::path packages = fs::read_symlink("/proc/self/exe", has_no_proc).parent_path().parent_path().parent_path();
  return {.compiler = flags.nvcc,
          .flags = flags.nvcc_flags,
          .package_folders = {packages},
          .gpu = flags.gpu.empty() ? fallback : &isa::profile_named(flags.gpu),
          .module = flags.module,
          .warn = [](std::string_view text) { std::cerr << "ptxrun: " << text << '\n'; }};
}

InterpreterOptions interpreter_options_for(const Flags& flags) {
  return modeling(chosen_compiler(flags.compiler),
                  {{.profile = isa::default_profile().with_contraction(!flags.no_contraction),
                    .async = flags.async == "late" ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly,
                    .schedule = flags.schedule},
                   flags.max_steps});
}

InteractiveRun::InteractiveRun(const Flags& flags)
    : options(interpreter_options_for(flags)),
      supervisor_({.timeout = std::optional<Seconds>(flags.kernel_timeout), .flush = [] { std::cout.flush(); }}) {
  options.supervisor = &supervisor_;
  if (!flags.json) options.print = [](std::string_view text) { std::cout << text; };
}

JudgeOptions judge_options_for(const Flags& flags) {
  JudgeOptions options{.ptxas = flags.ptxas, .interpreter = interpreter_options_for(flags), .watch = !flags.no_watch};
  if (!flags.levels.empty()) options.levels = flags.levels;
  return options;
}

Gpu gpu_for(const Flags& flags) { return {{flags.driver}, Seconds(flags.timeout)}; }

Flags for_device(Flags flags, Gpu& gpu) {
  const isa::Profile* real = nullptr;
  try {
    real = gpu.info().profile();
  } catch (const CannotRunHere&) {
    return flags;
  }
  if (const auto faced = faced_compiler(gpu, flags.ptxas)) {
    if (!flags.compiler.empty() && isa::release_named(flags.compiler) != *faced) {
      std::cerr << fmt::format("ptxrun: --compiler {} is ignored, since {} compiles with release {}\n", flags.compiler,
                               flags.ptxas.empty() ? "the driver" : flags.ptxas, *faced);
    }
    flags.compiler = format_as(*faced);
  }
  if (real == nullptr) return flags;
  if (!flags.gpu.empty() && isa::profile_named(flags.gpu).architecture != real->architecture) {
    throw BadInput(fmt::format("--gpu {} cannot be compared with {}, which is sm_{}", flags.gpu, gpu.info().name,
                               real->architecture.sm));
  }
  if (!real->is_measured) {
    std::cerr << fmt::format(
        "ptxrun: the model of {} has not been checked against hardware, so where they differ, "
        "ptxrun may be the one that is wrong\n",
        describe(*real));
  }
  if (flags.gpu.empty()) flags.gpu = real->id;
  return flags;
}

}  // namespace ptxrun::cli
