#include "batches.h"

#include <fmt/format.h>

#include "gpu/faced_compiler.h"
#include "support/text.h"

namespace ptxrun::testing {
namespace {

constexpr std::string_view kKernel = ".entry form";

std::string_view head_of(const Launch& launch) {
  const std::string_view text = launch.files.front().text;
  return text.substr(0, text.find(kKernel));
}

void run_together(Gpu& gpu, const Compilation& compilation, std::span<const Launch> launches,
                  std::span<Outcome> outcomes) {
  PtxFile module{"forms.ptx", std::string(head_of(launches.front()))};
  std::vector<Launch> renamed(launches.begin(), launches.end());
  for (size_t i = 0; i < launches.size(); ++i) {
    renamed[i].kernel = fmt::format("form{}", i);
    module.text += fmt::format("{}{}{}", kKernel, i,
                               launches[i].files.front().text.substr(head_of(launches[i]).size() + kKernel.size()));
  }
  std::ranges::move(gpu.run_together(module, renamed, compilation), outcomes.begin());
  if (outcomes.front().finished() || launches.size() == 1) return;
  for (size_t i = 0; i < launches.size(); ++i)
    run_together(gpu, compilation, launches.subspan(i, 1), outcomes.subspan(i, 1));
}

}  // namespace

std::vector<Outcome> run_batch(Gpu& gpu, std::span<const RecordedCase> cases, const std::string& ptxas) {
  // The cases use nothing that CUDA 12.8 lacks, but it refuses their version.
  const bool is_older = faced_compiler(gpu, ptxas).value_or(isa::kNewestCompiler).major_version < 13;
  std::vector<Launch> launches;
  for (const RecordedCase& each : cases) {
    launches.push_back(each.launch(0));
    if (is_older) replace_all(launches.back().files.front().text, ".version 9.0", ".version 8.7");
  }
  std::vector<Outcome> outcomes(launches.size());
  for (size_t first = 0, end = 1; first < launches.size(); first = end++) {
    // A module's references can be bound for only one launch.
    while (end < launches.size() && launches[end].bindings.empty() &&
           head_of(launches[end]) == head_of(launches[first]))
      ++end;
    run_together(gpu, {kHighestLevel, ptxas}, std::span(launches).subspan(first, end - first),
                 std::span(outcomes).subspan(first, end - first));
  }
  return outcomes;
}

}  // namespace ptxrun::testing
