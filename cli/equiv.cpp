#include <fmt/format.h>
#include <unistd.h>

#include "cli/cases.h"
#include "cli/equiv_report.h"
#include "cli/saves.h"
#include "equiv/function_pair.h"
#include "equiv/launch_pair.h"
#include "interp/snippet.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

using equiv::BySide;
using equiv::kSides;

std::optional<std::string> value_for_side(const std::vector<std::string>& values, std::string_view flag, size_t side) {
  if (values.size() > 2) throw BadInput(fmt::format("give {} once for both sides, or twice for A and then B", flag));
  if (values.empty()) return std::nullopt;
  return side == 0 ? values.front() : values.back();
}

/// The launch that `ptxrun run FILE` would make with one side's flags.
Case case_for_side(Flags flags, size_t side, const std::string& file) {
  const Flags::Equiv& both = flags.equiv;
  flags.inputs = {file};
  flags.kernel = value_for_side(both.kernels, "--kernel", side);
  flags.grid = value_for_side(both.grids, "--grid", side);
  flags.block = value_for_side(both.blocks, "--block", side);
  flags.cluster = value_for_side(both.clusters, "--cluster", side);
  if (const auto bytes = value_for_side(both.shared_bytes, "--shared", side))
    flags.shared_bytes = parse_number<uint32_t>(*bytes);
  const std::vector<std::string>& own = side == 0 ? both.nvcc_flags_a : both.nvcc_flags_b;
  flags.nvcc_flags.insert(flags.nvcc_flags.end(), own.begin(), own.end());
  if (std::filesystem::is_directory(file)) throw BadInput(fmt::format("{} is a folder", file));
  return std::move(cases_of(flags).front().launch);
}

/// One side of the command line.
struct Version {
  Case launch;
  std::vector<InputFile> files;  ///< None for a case, which names its own.
};

/// Each file is read once, since it may be a pipe.
BySide<Version> versions_in(const Flags& flags) {
  if (flags.inputs.size() > 2) throw BadInput("give A and B, or one file that has both; --link adds other files");
  const BySide<std::string> names = {flags.inputs.front(), flags.inputs.back()};
  BySide<Version> versions;
  for (const size_t side : kSides) {
    Version& version = versions[side];
    version.launch = case_for_side(flags, side, names[side]);
    if (version.launch.ptx != std::vector{names[side]}) {
      for (const std::string& link : flags.equiv.links) version.launch.ptx.push_back(std::filesystem::absolute(link));
      continue;
    }
    version.files.push_back(side == 1 && names[0] == names[1] ? versions[0].files.front() : InputFile(names[side]));
    for (size_t i = 0; i < flags.equiv.links.size(); ++i) {
      const bool is_read = side == 1 && !versions[0].files.empty();
      version.files.push_back(is_read ? versions[0].files[i + 1] : InputFile(flags.equiv.links[i]));
    }
  }
  // Code that is compared with a case runs on that case's arguments.
  for (const size_t side : kSides) {
    if (!versions[side].files.empty() && versions[1 - side].files.empty())
      versions[side].launch = case_for_side(flags, side, names[1 - side]);
  }
  return versions;
}

bool has_only_functions(const Version& version) {
  return !version.files.empty() && version.files.front().kind() == InputFile::Kind::kPtx &&
         names_defined(symbols_in(version.files.front().content()), SymbolKind::kKernel).empty();
}

Selection select_for(Version& version, const Wanted& wanted) {
  const std::string name = version.files.front().name();
  try {
    return select_code(std::move(version.files), wanted, version.launch.input_options);
  } catch (const BadInput& error) {
    std::string message = error.what();
    replace_all(message, "use 'ptxrun run'", "name it with --kernel");
    replace_all(message, "use 'ptxrun call'", "name it with --function");
    throw BadInput(contains(split_once(message, '\n').first, name) ? message : fmt::format("{}: {}", name, message));
  }
}

std::unique_ptr<equiv::Pair> functions_to_compare(const Flags& flags, BySide<Version>& versions,
                                                  const equiv::Request& request) {
  if (!flags.arguments.empty())
    throw BadInput("--arg is for kernels; to fix a function's parameter, use --input NAME=VALUE");
  const Case& first = versions[0].launch;
  if (first.block != versions[1].launch.block || first.block.volume() != first.block.x)
    throw BadInput("functions take one --block, which is a number of threads");
  BySide<Selection> code;
  for (const size_t side : kSides) {
    if (versions[side].files.empty()) throw BadInput("a case describes a launch, so it cannot go with --function");
    const std::string name = value_for_side(flags.equiv.functions, "--function", side).value_or("");
    code[side] = select_for(versions[side], {SymbolKind::kFunction, name});
    complete_snippets(code[side], versions[side].launch.input_options);
  }
  return equiv::pair_of_functions(
      std::move(code), flags.equiv.blocks.empty() ? std::nullopt : std::optional(first.block.x),
      std::max(first.shared_bytes, versions[1].launch.shared_bytes), request, interpreter_options_for(flags));
}

std::unique_ptr<equiv::Pair> launches_to_compare(const Flags& flags, BySide<Version>& versions,
                                                 const equiv::Request& request) {
  const bool may_mean_functions = flags.equiv.kernels.empty() && flags.arguments.empty() &&
                                  !versions[0].files.empty() && !versions[1].files.empty();
  try {
    for (Version& version : versions) {
      if (!version.files.empty())
        version.launch.code = select_for(version, {SymbolKind::kKernel, version.launch.kernel});
    }
    return equiv::pair_of_launches({versions[0].launch, versions[1].launch}, request, interpreter_options_for(flags));
  } catch (const BadInput& error) {
    if (!may_mean_functions) throw;
    throw BadInput(fmt::format("{}\nTo compare functions, and not kernels, name them with --function.", error.what()));
  }
}

/// Comparing a thing with itself always passes, so it is more likely a slip.
void require_two_versions(const Flags& flags) {
  const Flags::Equiv& both = flags.equiv;
  const auto differs = [](const std::vector<std::string>* values) { return values->size() > 1; };
  const std::array lists = {&flags.inputs, &both.functions, &both.kernels,     &both.grids,
                            &both.blocks,  &both.clusters,  &both.shared_bytes};
  if (std::ranges::none_of(lists, differs) && both.nvcc_flags_a.empty() && both.nvcc_flags_b.empty())
    throw BadInput("give a second file, or name two functions or kernels of this one");
}

/// A line on standard error that shows how far the search has come.
class SearchProgress {
 public:
  ~SearchProgress() {
    if (is_shown_) std::cerr << kClearLine << std::flush;
  }

  void show(uint64_t done, uint64_t planned) {
    constexpr double kLongestEstimate = 1e6;
    const double elapsed = equiv::Seconds(std::chrono::steady_clock::now() - start_).count();
    const double share = static_cast<double>(done) / static_cast<double>(planned);
    const double left = share > 0 ? elapsed * (1 - share) / share : kLongestEstimate;
    std::cerr << kClearLine << done << " inputs tried";
    if (left < kLongestEstimate) std::cerr << fmt::format(", {:.0f}%; about {:.0f} s left", 100 * share, left);
    is_shown_ = true;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool is_shown_ = false;
};

equiv::SearchResult search_with_progress(const equiv::Pair& pair, const Flags& flags) {
  const Flags::Equiv& own = flags.equiv;
  equiv::SearchOptions options{.tolerance = {own.ulps, own.distance, own.exact_nans, own.ignore_zero_sign},
                               .varies = !own.no_variations,
                               .samples = own.samples,
                               .is_exhaustive = flags.exhaustive,
                               .seed = flags.seed.value_or(0),
                               .time = std::optional<equiv::Seconds>(flags.time),
                               .cores = flags.cores};
  SearchProgress progress;
  if (isatty(STDERR_FILENO) != 0) options.on_progress = std::bind_front(&SearchProgress::show, &progress);
  return equiv::search(pair, options);
}

}  // namespace

ExitStatus compare_versions(const Flags& flags) {
  require_two_versions(flags);
  const equiv::Request request(flags.equiv.inputs, flags.equiv.types, flags.equiv.ignored);
  BySide<Version> versions = versions_in(flags);
  const bool are_functions = !flags.equiv.functions.empty() ||
                             (flags.equiv.kernels.empty() && std::ranges::all_of(versions, has_only_functions));
  const std::unique_ptr<equiv::Pair> pair =
      (are_functions ? functions_to_compare : launches_to_compare)(flags, versions, request);
  // Each input stands as a buffer, so that a wrong name is refused before the search.
  Launch inputs;
  for (const equiv::Input& input : pair->inputs) inputs.buffers.push_back({input.name, input.type, input.given});
  const Saves saves(flags.save, inputs);
  const equiv::SearchResult result = search_with_progress(*pair, flags);
  const ExitStatus status = show_search(flags, request, *pair, result);
  if (result.counterexample) saves.write(inputs, {.buffers = result.counterexample->inputs});
  return status;
}

}  // namespace ptxrun::cli
