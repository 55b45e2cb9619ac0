#include <fmt/format.h>

#include "cli/flag_groups.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

void add_side_flags(CLI::App& command, Flags::Equiv& flags) {
  CLI::Option* const function = add_repeated(command, "--function", flags.functions, "NAME",
                                             "The function to compare; give it twice for A's and then B's");
  add_repeated(command, "--kernel", flags.kernels, "NAME", "The kernel to compare; this too may be given twice")
      ->excludes(function);
  add_repeated(command, "--grid", flags.grids, "X[,Y[,Z]]", "Blocks in the grid (default 1); once or twice")
      ->excludes(function);
  add_repeated(command, "--block", flags.blocks, "X[,Y[,Z]]",
               "Threads in a block (default 1); once or twice. For functions, the threads that call them together");
  add_repeated(command, "--cluster", flags.clusters, "X[,Y[,Z]]", "Blocks in a cluster; once or twice")
      ->excludes(function);
  add_number(command, "--shared", flags.shared_bytes, "BYTES", "Dynamic shared memory; once or twice", 0, UINT32_MAX)
      ->allow_extra_args(false);
  add_repeated(command, "--link", flags.links, "FILE", "Link this file with both sides");
  add_repeated(command, "--nvcc-flag-a", flags.nvcc_flags_a, "FLAG", "For CUDA source: a word for A's compiler alone");
  add_repeated(command, "--nvcc-flag-b", flags.nvcc_flags_b, "FLAG", "The same for B, as in --use_fast_math");
}

void add_search_flags(CLI::App& command, Flags& flags) {
  add_repeated(command, "--input", flags.equiv.inputs, "NAME=VALUES",
               "Fix or restrict an input: VALUE, V1,V2,..., LOW..HIGH, whole:LOW..HIGH, finite, any or given");
  add_repeated(command, "--type", flags.equiv.types, "NAME=TYPE[COUNT]",
               "Say what a parameter, a result or a pointer's target holds, as in result=f16x2");
  add_repeated(command, "--ignore", flags.equiv.ignored, "NAME", "Do not compare this result, buffer or global");
  CLI::Option* const samples =
      add_number(command, "--samples", flags.equiv.samples, "N", "Try at most N inputs", 1, uint64_t{1} << 48);
  command.add_flag("--exhaustive", flags.exhaustive, "Try every input, even where there are more than 2^32")
      ->excludes(samples);
  add_seconds(command, "--time", flags.time, "Search for at most this long, and sample until then");
  add_number(command, "--seed", flags.seed, "N", "The seed of the samples and of random buffers (default 0)");
  add_number(command, "--cores", flags.cores, "N", "Use at most N cores (default 0: all)", 0, 4096)
      ->envname("PTXRUN_CORES");
}

void add_tolerance_flags(CLI::App& command, Flags::Equiv& flags) {
  const auto is_distance = [](const std::string& text) -> std::string {
    const double value = parse_number<double>(text).value_or(-1);
    return value >= 0 && std::isfinite(value) ? "" : fmt::format("takes a number from 0 up, not '{}'", text);
  };
  add_number(command, "--ulps", flags.ulps, "N", "Let floats be up to N ulps apart");
  command.add_option("--atol", flags.distance, "Also let floats be up to this far apart, as in 1e-6")
      ->type_name("X")
      ->check(is_distance);
  command.add_flag("--exact-nans", flags.exact_nans, "Compare the signs and payloads of NaNs too");
  command.add_flag("--ignore-zero-sign", flags.ignore_zero_sign, "Let -0 equal +0, as any tolerance does");
  command.add_flag("--no-variations", flags.no_variations,
                   "Compare what the interpreter gives, even where PTX leaves it undefined or threads race");
}

}  // namespace

void add_equiv_flags(CLI::App& command, Flags& flags) {
  command.add_option("files", flags.inputs, "A and B, as PTX, CUDA source, binaries or cases; or one file with both")
      ->type_name("FILE")
      ->required();
  add_side_flags(command, flags.equiv);
  add_repeated(command, "--arg", flags.arguments, "ARG", "For kernels: the next argument of both, as for run");
  command.add_flag("--cooperative", flags.cooperative, "Allow barriers across the grid");
  add_search_flags(command, flags);
  add_repeated(command, "--save", flags.save, "NAME=FILE",
               "Save an input of the counterexample, as run saves a buffer");
  add_tolerance_flags(command, flags.equiv);
  add_gpu_flag(command, flags);
  add_input_flags(command, flags);
  add_interpreter_flags(command, flags);
  command.parse_complete_callback([&command, &flags] {
    for (const CLI::Option* option : std::as_const(command).get_options()) {
      // The compiler's words are in Flags::nvcc_flags, in their order.
      if (option->get_positional() || option->get_trigger_on_parse()) continue;
      for (const std::string& value : option->results()) {
        flags.equiv.given.emplace_back(option->get_name(),
                                       option->get_expected_min() == 0 ? std::nullopt : std::optional(value));
      }
    }
  });
}

}  // namespace ptxrun::cli
