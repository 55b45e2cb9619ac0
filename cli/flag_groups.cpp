#include "cli/flag_groups.h"

#include <fmt/format.h>

#include "interp/isa/compilers.h"
#include "support/counts.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

/// Empty if `Find` knows the name.
template <auto Find>
std::string refusal_by(const std::string& name) try {
  Find(name);
  return "";
} catch (const BadInput& error) {
  return error.what();
}

}  // namespace

CLI::Validator whole_number(uint64_t least, uint64_t most) {
  const auto rewrite = [least, most](std::string& text) -> std::string {
    const std::optional<uint64_t> number = parse_count(trim(text));
    if (!number || *number < least || *number > most) {
      const bool is_bounded = most < UINT32_MAX || number > most;
      return fmt::format("takes a whole number from {} {}, not '{}'", least,
                         is_bounded ? fmt::format("to {}", most) : "up", text);
    }
    text = fmt::to_string(*number);
    return "";
  };
  return {rewrite, ""};
}

CLI::Validator some_seconds(bool may_be_zero) {
  const auto check = [may_be_zero](const std::string& text) -> std::string {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (!text.empty() && *end == '\0' && std::isfinite(value) && (value > 0 || (may_be_zero && value == 0))) return "";
    return fmt::format("takes a number of seconds{}, as in 30 or 0.5, not '{}'", may_be_zero ? "" : " above 0", text);
  };
  return {check, ""};
}

CLI::Option* add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values, const char* type,
                          const char* help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_file(CLI::App& command, const char* name, std::string& file, const char* help) {
  return command.add_option(name, file, help)->type_name("FILE")->check([](const std::string& text) {
    return text.empty() || text == "-" || text.starts_with("--") ? "needs a file" : "";
  });
}

void add_gpu_flag(CLI::App& command, Flags& flags, const char* help) {
  command.add_option("--gpu", flags.gpu, help)->type_name("NAME")->check(refusal_by<isa::profile_named>);
}

void add_compiler_flag(CLI::App& command, Flags& flags) {
  const std::string help = fmt::format(
      "The CUDA release whose compiler to model (default: the one being compared with, PTXRUN_COMPILER, or {})",
      isa::kNewestCompiler);
  command.add_option("--compiler", flags.compiler, help)->type_name("VERSION")->check(refusal_by<isa::release_named>);
}

void add_interpreter_flags(CLI::App& command, Flags& flags) {
  add_compiler_flag(command, flags);
  add_number(command, "--max-steps", flags.max_steps, "N", "Stop a kernel after N warp instructions", 1, UINT64_MAX)
      ->envname("PTXRUN_MAX_STEPS");
  command.add_flag("--no-contraction", flags.no_contraction,
                   "Do not fuse mul with add, which the driver does by default");
  command.add_option("--async", flags.async, "When asynchronous work lands: at once (default), or as late as allowed")
      ->type_name("early|late")
      ->check(CLI::IsMember({"early", "late"}).description(""));
  add_number(command, "--schedule", flags.schedule, "SEED",
             "Run threads and blocks in another legal order (default 0: the usual)");
}

void add_resource_flags(CLI::App& command, Flags& flags) {
  add_seconds(command, "--timeout", flags.kernel_timeout, "Stop a kernel that has run for this long (default: never)")
      ->envname("PTXRUN_TIMEOUT");
  add_number(command, "--cores", flags.cores, "N",
             "Run blocks on at most N cores (default 0: all); with 1, even a race repeats", 0, UINT32_MAX)
      ->envname("PTXRUN_CORES");
}

void add_input_flags(CLI::App& command, Flags& flags) {
  const auto pass_on = [&](const char* names, const char* prefix, const char* type, const char* help) {
    const auto take = [&flags, prefix](const std::string& value) { flags.nvcc_flags.push_back(prefix + value); };
    command.add_option_function<std::string>(names, take, help)
        ->type_name(type)
        ->check([](const std::string& text) { return text.empty() ? "needs a value" : ""; })
        ->trigger_on_parse();
  };
  pass_on("-I,--include-path", "-I", "DIR", "For CUDA source: look for headers here");
  pass_on("-D,--define-macro", "-D", "NAME[=VALUE]", "For CUDA source: define a macro");
  pass_on("--std", "-std=", "DIALECT", "For CUDA source: the C++ dialect, as in c++20; -std is the same");
  pass_on("--arch", "-arch=", "TARGET", "For CUDA source: the target (default: the GPU's); -arch is the same");
  pass_on("--nvcc-flag", "", "FLAG", "For CUDA source: pass any one word to the compiler; -Xnvcc is the same");
  command.add_option("--nvcc", flags.nvcc, "The nvcc, or NVRTC library, to use (default: PTXRUN_NVCC, or search)")
      ->type_name("PATH");
  add_number(command, "--module", flags.module, "N", "For a binary: look only in this module, as list numbers them", 1,
             UINT32_MAX);
}

void add_launch_flags(CLI::App& command, Flags& flags) {
  command.add_option("launch", flags.inputs, "PTX, CUDA source or binaries to link, or a case file (.toml)")
      ->type_name("FILE")
      ->required();
  command.add_option("--kernel", flags.kernel, "The kernel, if there are several; its name in C++ will do")
      ->type_name("NAME");
  command.add_option("--grid", flags.grid, "Blocks in the grid (default 1)")->type_name("X[,Y[,Z]]");
  command.add_option("--block", flags.block, "Threads in a block (default 1)")->type_name("X[,Y[,Z]]");
  command.add_option("--cluster", flags.cluster, "Blocks in a cluster")->type_name("X[,Y[,Z]]");
  command.add_flag("--cooperative", flags.cooperative, "Allow barriers across the grid");
  add_number(command, "--shared", flags.shared_bytes, "BYTES", "Dynamic shared memory", 0, UINT32_MAX);
  add_repeated(command, "--arg", flags.arguments, "ARG",
               "The next argument: a scalar [NAME=]TYPE:VALUE, a buffer "
               "[NAME=]TYPE[COUNT][:zeros|undefined|iota|random|V1,V2,...|@FILE|raw@FILE], a structure {ARG,ARG,...}, "
               "or an object such as tensormap(BUFFER,KEY=VALUE,...)");
  add_number(command, "--seed", flags.seed, "N", "The seed of random buffers (default 0)");
  add_input_flags(command, flags);
}

void add_driver_flags(CLI::App& command, Flags& flags) {
  command.add_option("--driver", flags.driver, "The Driver API library (default libcuda.so.1)")->type_name("LIB");
  add_seconds(command, "--timeout", flags.timeout, "The GPU's deadline to compile, and again to run (default 60)");
}

void add_junit_flag(CLI::App& command, Flags& flags) {
  command.add_option("--junit", flags.junit, "Also write the report as JUnit XML")->type_name("FILE");
}

std::string ptxas_named(const std::string& value) { return value == "driver" ? "" : value; }

void add_ptxas_flag(CLI::App& command, Flags& flags) {
  const auto take = [&flags](const std::vector<std::string>& values) {
    for (const std::string& value : values) flags.all_ptxas.push_back(ptxas_named(value));
    flags.ptxas = flags.all_ptxas.front();
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--ptxas", take, "Compile with this ptxas, or with the 'driver' (default); repeat it to compare releases")
      ->type_name("PATH")
      ->allow_extra_args(false);
}

void add_verdict_flags(CLI::App& command, Flags& flags) {
  add_driver_flags(command, flags);
  add_number(command, "--level", flags.levels, "N[,N...]", "The optimization levels to compare (default 0,4)", 0, 4)
      ->delimiter(',')
      ->allow_extra_args(false);
  add_ptxas_flag(command, flags);
  command.add_flag("--no-watch", flags.no_watch, "Do not look for the first instruction that differs");
  add_junit_flag(command, flags);
}

}  // namespace ptxrun::cli
