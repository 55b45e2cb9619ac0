#include "fuzz/reduce/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fuzz/reduce/reproducer.h"
#include "fuzz/reduce/stored_launch.h"
#include "gpu/ptxas.h"
#include "gpu/verdict/dependence.h"
#include "interp/compile.h"
#include "interp/launch/values.h"

namespace ptxrun::reduce {
namespace {

namespace fs = std::filesystem;

/// The README shows the PTX up to this size.
constexpr size_t kMostShownBytes = 8000;

/// Makes a Markdown code block, so that nothing in the text is read as markup.
std::string indented(std::string_view text) {
  std::string block = "\n";
  std::string lines(text.substr(0, text.find_last_not_of('\n') + 1));
  std::ranges::replace(lines, '\r', ' ');
  for (const std::string_view line : split(lines, '\n')) block += line.empty() ? "\n" : fmt::format("    {}\n", line);
  return block + "\n";
}

std::string versions_of(const Setup& setup) {
  const auto known = [](const std::string& text) { return text.empty() ? "unknown" : text; };
  std::string text = fmt::format("GPU: {}{}\ndriver: {}\nCUDA: {}\n", setup.device.name,
                                 setup.device.sm != 0 ? fmt::format(" (sm_{})", setup.device.sm) : "",
                                 known(driver_release()), known(setup.device.cuda_version));
  if (!setup.has_gpu) text = "GPU: none was needed\n";
  if (!setup.ptxas.empty()) text += fmt::format("ptxas: {}\n", version_of_ptxas(setup.ptxas));
  return text + "ptxrun: " PTXRUN_VERSION "\n";
}

std::string listing_of(const Buffer& buffer, const Bytes& data) {
  std::string text;
  for (size_t i = 0; i < element_count(buffer.type, data); ++i)
    text += fmt::format("{}[{}] = {}\n", buffer.name, i, describe_value(buffer.type, element_of(buffer.type, data, i)));
  return text;
}

/// The compared buffers that the interpreter or the GPU changed.
std::vector<const Buffer*> results_of(const Launch& launch, const Judgement& judgement) {
  std::vector<const Buffer*> results = compared_in(launch);
  std::erase_if(results, [&](const Buffer* buffer) {
    return std::ranges::none_of(std::array{&judgement.expected, &judgement.actual}, [&](const Outcome* outcome) {
      const Bytes* data = outcome->finished() ? result_for(*buffer, launch, *outcome) : nullptr;
      return data != nullptr && *data != buffer->data;
    });
  });
  return results;
}

std::string listing_of(const Launch& launch, const std::vector<const Buffer*>& results, const Outcome& outcome) {
  if (!outcome.finished()) return fmt::format("{}\n", trim(outcome.message));
  std::string text;
  for (const Buffer* buffer : results) {
    if (const Bytes* data = result_for(*buffer, launch, outcome)) text += listing_of(*buffer, *data);
  }
  return outcome.printed.empty() ? text : text + "printed:\n" + outcome.printed;
}

/// Marks what a correct driver need not match: values that PTX leaves unspecified, and those that are within their
/// tolerance.
std::vector<std::vector<bool>> unspecified_bytes(const Launch& launch, const Judgement& judgement) {
  if (!judgement.expected.finished()) return {};
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  std::vector<std::vector<bool>> unspecified =
      dependence_of(launch, program, Interpreter().run(launch, program)).varied;
  unspecified.resize(launch.buffers.size());
  for (size_t i = 0; i < unspecified.size(); ++i) {
    const Buffer& buffer = launch.buffers[i];
    unspecified[i].resize(buffer.data.size());
    for (size_t at = 0; buffer.tolerance != 0 && at < element_count(buffer.type, buffer.data); ++at) {
      const bool is_wrong = judgement.actual.finished() &&
                            !within_ulps(buffer.type, element_of(buffer.type, judgement.expected.buffers[i], at),
                                         element_of(buffer.type, judgement.actual.buffers[i], at), buffer.tolerance);
      if (!is_wrong) unspecified[i][at * isa::bytes_of(buffer.type)] = true;
    }
  }
  return unspecified;
}

bool is_failure_of_ptxas(const Judgement& judgement, const Setup& setup) {
  const bool is_compiling = judgement.verdict == Verdict::kCompilerCrash || judgement.verdict == Verdict::kCompilerHang;
  return !setup.has_gpu || (is_compiling && !setup.ptxas.empty());
}

std::string commands_for(const ReducedFinding& finding, const Setup& setup) {
  const unsigned level = finding.judgement.level;
  std::string text = "g++ -std=c++17 -I/usr/local/cuda/include reproduce.cpp -o reproduce -lcuda\n";
  if (setup.ptxas.empty()) return text + fmt::format("./reproduce {}\n", level);
  const size_t count = finding.launch().files.size();
  const unsigned sm = setup.device.sm != 0 ? setup.device.sm : isa::default_profile().architecture.sm;
  const bool needs_only_ptxas = is_failure_of_ptxas(finding.judgement, setup);
  if (needs_only_ptxas) text.clear();
  std::string cubins;
  for (const PtxFile& file : finding.launch().files) {
    const std::string cubin = fs::path(file.name).replace_extension(".cubin").string();
    text += fmt::format("ptxas -arch={} -O{}{} {} -o {}\n", architecture_for(file.clean_text(), sm), level,
                        count > 1 ? " -c" : "", file.name, cubin);
    cubins += " " + cubin;
  }
  return needs_only_ptxas ? text : text + fmt::format("./reproduce {}{}\n", level, cubins);
}

std::string readme_for(const ReducedFinding& finding, const Setup& setup, std::string_view versions) {
  const Launch& launch = finding.launch();
  const Judgement& judgement = finding.judgement;
  std::string verdict = judgement.summary() + "\n";
  for (const auto& [level, at_level] : judgement.levels)
    verdict +=
        fmt::format("  level {}: {}\n", level, !setup.has_gpu && is_fine(at_level) ? "compiles" : name_of(at_level));

  std::string text = fmt::format("# CUDA driver bug: {}\n", name_of(judgement.verdict)) + indented(verdict);
  text += fmt::format(
      "Levels are the compiler's optimization levels. Expected values come from ptxrun, a PTX interpreter. "
      "At level {}:\n",
      judgement.level);
  text += indented(details_of(judgement.comparison, judgement.expected, judgement.actual) +
                   (judgement.first_difference ? to_string(*judgement.first_difference) : ""));
  std::string releases;
  for (const auto& [name, summary] : setup.releases) releases += fmt::format("{}: {}\n", name, summary);
  if (!releases.empty()) text += "## Releases\n" + indented(releases);
  text += "## To reproduce\n" + indented(commands_for(finding, setup));
  text += is_failure_of_ptxas(judgement, setup) ? "This needs no GPU."
                                                : "It exits with 1 if the failure shows, and with 0 if it does not.";
  text += fmt::format(" With ptxrun: `ptxrun diff . --level {}{}`.\n\n", judgement.level,
                      setup.ptxas.empty() ? "" : " --ptxas ptxas");
  text += fmt::format("## The kernel\n\nIts grid is {} x {} x {}, and its block is {} x {} x {}.\n", launch.grid.x,
                      launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z);
  for (const PtxFile& file : launch.files)
    text += file.text.size() <= kMostShownBytes ? indented(file.text) : fmt::format("\nSee `{}`.\n\n", file.name);
  text += "## Versions\n" + indented(versions);
  return text +
         "## Files\n\n"
         "| file | holds |\n"
         "|---|---|\n"
         "| `reproduce.cpp` | the whole test, with the PTX and the values |\n"
         "| `reduced.ptx` | the kernel |\n"
         "| `reduced.toml` | the launch and its arguments, for ptxrun |\n"
         "| `inputs.txt` | the buffers before the launch, less those that are all zeros |\n"
         "| `expected.txt`, `actual.txt` | the buffers that the launch changes |\n";
}

}  // namespace

fs::path write_report(const fs::path& folder, const ReducedFinding& finding, const Setup& setup) {
  const Launch& launch = finding.launch();
  const Judgement& judgement = finding.judgement;
  const std::vector<const Buffer*> results = results_of(launch, judgement);

  std::string inputs;
  std::vector<std::string> printed;
  for (const Buffer& buffer : launch.buffers) {
    if (buffer.data != Bytes(buffer.data.size())) inputs += listing_of(buffer, buffer.data);
    if (std::ranges::count(results, &buffer) != 0) printed.push_back(buffer.name);
  }
  FolderContents files;
  files["inputs.txt"] = std::move(inputs);
  files["expected.txt"] = listing_of(launch, results, judgement.expected);
  files["actual.txt"] = listing_of(launch, results, judgement.actual);

  // The judge takes out of `actual` the globals that cannot be compared.
  Outcome expected = judgement.expected;
  std::erase_if(expected.globals, [&](const auto& global) { return !judgement.actual.globals.contains(global.first); });
  files["reproduce.cpp"] =
      reproducer_for(launch, expected, {judgement.level, setup.deadline, unspecified_bytes(launch, judgement)});
  const std::string versions = versions_of(setup);
  files["versions.txt"] = versions;
  files["README.md"] = readme_for(finding, setup, versions);
  return store_launch(launch, folder, std::move(printed), std::move(files));
}

}  // namespace ptxrun::reduce
