#include "fuzz/subject.h"

#include <fmt/format.h>

#include "gpu/faced_compiler.h"
#include "gpu/verdict/compile_only.h"
#include "gpu/verdict/older_version.h"

namespace ptxrun::fuzz {
namespace {

Subject interpreter_subject(std::string name, const ops::Options& options) {
  const auto run = [options](const Launch& launch) { return Interpreter({options}).run(launch); };
  return {std::move(name), run, [run](const PtxFile& /*module*/, std::span<const Launch> launches) {
            std::vector<Outcome> outcomes;
            for (const Launch& launch : launches) outcomes.push_back(run(launch));
            return outcomes;
          }};
}

std::optional<Bytes> machine_code_from(Ptxas ptxas, const Launch& launch) {
  ptxas.relocatable = launch.files.size() > 1;
  Bytes code;
  for (const PtxFile& file : launch.files) {
    const std::variant<Bytes, Outcome> result = ptxas.compile(file);
    const auto* const cubin = std::get_if<Bytes>(&result);
    if (cubin == nullptr) return std::nullopt;
    code.insert(code.end(), cubin->begin(), cubin->end());
  }
  return code;
}

}  // namespace

Launch empty_launch(const isa::Profile& gpu, std::string_view version) {
  const std::string text =
      fmt::format(".version {}\n.target sm_{}\n.address_size 64\n.visible .entry empty() {{ ret; }}\n", version,
                  gpu.architecture.sm);
  return {.files = {{"empty.ptx", text}}, .kernel = "empty", .grid = {}, .block = {}, .gpu = &gpu};
}

std::string newest_version_for(const Subject& subject, const isa::Profile& gpu) {
  return newest_version_in(subject.run(empty_launch(gpu, "99.0")).message);
}

Subject compiler_subject(const Compiler& compiler, unsigned level) {
  const std::shared_ptr<Gpu>& gpu = compiler.gpu;
  const Ptxas ptxas{compiler.ptxas, level, compiler.sm, false, compiler.deadline};
  const JudgeOptions judging{.levels = {level}, .ptxas = compiler.ptxas, .search_levels = false, .watch = false};
  Subject subject;
  if (gpu != nullptr) {
    const Compilation compilation{level, compiler.ptxas, level < kHighestLevel};
    subject.judge = [=](const Launch& launch) { return Judge(*gpu, judging).judge(launch); };
    subject.run = [=](const Launch& launch) {
      return gpu->run(launch, is_debug_build(launch) ? Compilation{0, compilation.ptxas, true} : compilation);
    };
    subject.run_together = [=](const PtxFile& module, std::span<const Launch> launches) {
      return gpu->run_together(module, launches, compilation);
    };
    subject.release = faced_compiler(*gpu, compiler.ptxas);
  } else {
    subject.judge = [=](const Launch& launch) { return judge_compilation(launch, judging, ptxas.sm, ptxas.deadline); };
    subject.run = [judge = subject.judge](const Launch& launch) { return judge(launch).actual; };
    subject.run_together = [ptxas](const PtxFile& module, std::span<const Launch> launches) {
      const std::variant<Bytes, Outcome> result = ptxas.compile(module);
      const auto* const failure = std::get_if<Outcome>(&result);
      return std::vector(launches.size(), failure != nullptr ? *failure : Outcome());
    };
    subject.release = compiler_of_ptxas(compiler.ptxas);
  }
  subject.name = fmt::format("level {}", level);
  if (!compiler.ptxas.empty())
    subject.machine_code = [ptxas](const Launch& launch) { return machine_code_from(ptxas, launch); };
  subject.only_compiles = gpu == nullptr;
  subject.deadline = compiler.deadline;
  return subject;
}

std::vector<Subject> interpreter_subjects(const InterpreterOptions& model, bool varies_nans) {
  const isa::Profile& profile = model.lowering.profile;
  const ops::HostLevel narrower = std::min(ops::best_host_level(), ops::HostLevel::kAvx2);
  return {
      interpreter_subject("reference path", {.profile = profile, .host_level = ops::HostLevel::kReference}),
      interpreter_subject("portable path", {.profile = profile, .host_level = ops::HostLevel::kPortable}),
      interpreter_subject("narrower vectors", {.profile = profile, .host_level = narrower}),
      interpreter_subject("several cores", {.profile = profile, .cores = 4}),
      interpreter_subject("late schedule", {.profile = profile, .async = ops::AsyncSchedule::kLate}),
      interpreter_subject("another schedule", {.profile = profile, .schedule = 1}),
      interpreter_subject("other open values",
                          {.profile = profile, .variation = 1, .nan_variation = varies_nans ? 1U : 0U}),
  };
}

}  // namespace ptxrun::fuzz
