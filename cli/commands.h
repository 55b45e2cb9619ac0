// The commands, apart from the parsing of their flags. They throw BadInput, InvalidPtx and CannotRunHere.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxrun::cli {

enum ExitStatus : uint8_t { kFine = 0, kFinding = 1, kBadInput = 2, kCannotRunHere = 3 };

/// Every flag of every command; each command has a few of them.
struct Flags {
  bool json = false;
  std::vector<std::string> inputs;

  // These are empty unless the flag was given.
  std::string gpu;
  std::string compiler;

  // How PTX is got from source and binaries.
  std::string nvcc;
  std::vector<std::string> nvcc_flags;
  size_t module = 0;

  struct List {
    bool prints_ptx = false;
    std::optional<std::string> function;
  } list;

  // A launch. These override a case file's values.
  std::optional<std::string> kernel;
  std::optional<std::string> grid;
  std::optional<std::string> block;
  std::optional<std::string> cluster;
  bool cooperative = false;
  std::optional<uint32_t> shared_bytes;
  std::optional<uint64_t> seed;
  std::vector<std::string> arguments;

  std::optional<uint64_t> max_steps;
  std::optional<double> kernel_timeout;
  bool no_contraction = false;
  bool prints_ops = false;
  bool must_run = false;
  std::string async = "early";
  uint64_t schedule = 0;
  uint32_t cores = 0;

  std::vector<std::string> print;
  std::vector<std::string> save;
  std::string save_case;

  bool sanitize = false;
  /// What may follow --sanitize.
  struct Checks {
    bool keeps_going = false;
    bool finds_leaks = false;
    uint64_t schedules = 1;
    std::optional<uint64_t> max_reports;
    std::vector<std::string> suppressions;
    // These are files to write.
    std::string new_suppressions;
    std::string json;
    std::string sarif;
  } checks;
  bool stats = false;
  // These are files to write.
  std::string coverage;
  std::string report;
  struct Trace {
    bool wanted = false;
    std::string file;
    std::vector<std::string> filters;
  } trace;

  struct Debug {
    bool batch = false;
    bool dap = false;
    /// From -ex and -x, in the order given.
    struct Input {
      bool is_file;
      std::string text;
    };
    std::vector<Input> inputs;
  } debug;

  /// Which of a program's launches exec stores or stops at, or diff checks. `kernel` is then a regular expression.
  struct Inspect {
    std::string capture;
    bool debug = false;
    uint64_t skip = 0;
    std::optional<uint64_t> launches;
    bool all = false;
  } inspect;
  std::string autotune;
  unsigned gpus = 1;

  std::string driver = "libcuda.so.1";
  unsigned recorded_level = 4;
  std::vector<unsigned> levels;
  std::string ptxas;  ///< The first of `all_ptxas`. Empty stands for the driver's own compiler.
  std::vector<std::string> all_ptxas;
  double timeout = 60;
  bool cross_check = false;
  bool no_watch = false;
  std::string junit;
  std::string out;
  std::optional<double> time;
  std::optional<unsigned> jobs;

  struct Equiv {
    // Each of these six is given once for both sides, or once for each.
    std::vector<std::string> functions, kernels, grids, blocks, clusters, shared_bytes;
    std::vector<std::string> nvcc_flags_a, nvcc_flags_b;
    std::vector<std::string> links, inputs, types, ignored;
    std::optional<uint64_t> samples;
    uint64_t ulps = 0;
    double distance = 0;
    bool exact_nans = false;
    bool ignore_zero_sign = false;
    bool no_variations = false;
    /// Each flag that was given, with its value if it takes one.
    std::vector<std::pair<std::string, std::optional<std::string>>> given;
  } equiv;

  std::optional<std::string> range;
  std::optional<std::string> divisor_range;
  uint64_t samples = 10'000'000;
  bool exhaustive = false;
  std::optional<std::string> svg;

  struct Fuzz {
    std::optional<uint64_t> count;
    std::string shard = "0/1";
    std::optional<std::string> emit;
    double reduce_time = 20;
    bool no_gpu = false;
    std::vector<std::string> known;
    std::vector<std::string> merge;
    std::vector<std::string> from;
    std::optional<std::string> baseline;  ///< Empty stands for the driver's own compiler.
  } fuzz;
};

ExitStatus run(const Flags& flags);
ExitStatus run_debugger(const Flags& flags);
/// Replaces this process with the program; or, with --sanitize, returns the program's exit status.
ExitStatus exec(const Flags& flags);
ExitStatus check(const Flags& flags);
ExitStatus list(const Flags& flags);
ExitStatus call(const Flags& flags);
ExitStatus eval(const Flags& flags);
ExitStatus accuracy(const Flags& flags);
ExitStatus compare_versions(const Flags& flags);
ExitStatus diff(const Flags& flags);
/// Returns the program's exit status, unless that is 0 or there is a finding.
ExitStatus diff_program(const Flags& flags);
ExitStatus record(const Flags& flags);
ExitStatus replay(const Flags& flags);
ExitStatus run_fuzzer(const Flags& flags);
ExitStatus reduce(const Flags& flags);

}  // namespace ptxrun::cli
