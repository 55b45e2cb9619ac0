#include "interp/launch/gpu_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "interp/launch/inputs/symbols.h"
#include "interp/launch/toml_file.h"

namespace ptxrun {

const isa::Profile* gpu_in_environment() {
  const char* const name = std::getenv(kGpuVariable);
  try {
    return name != nullptr && *name != '\0' ? &isa::profile_named(name) : nullptr;
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", kGpuVariable, error.what()));
  }
}

const isa::Profile* gpu_named_in(const TomlFile& file) {
  const toml::node* const key = file.find("gpu");
  if (key == nullptr) return nullptr;
  const std::string name = file.text("gpu");
  try {
    return &isa::profile_named(name);
  } catch (const BadInput& error) {
    file.fail(*key, error.what());
  }
}

std::vector<const isa::Profile*> gpus_to_try(const isa::Profile* chosen) {
  std::vector<const isa::Profile*> gpus = {chosen != nullptr ? chosen : &isa::default_profile()};
  for (const isa::Profile& each : isa::all_profiles()) {
    if (chosen == nullptr && each.architecture.sm > gpus.back()->architecture.sm) gpus.push_back(&each);
  }
  return gpus;
}

std::string describe(const isa::Profile& gpu) {
  return gpu.id.starts_with("sm_") ? std::string(gpu.id) : fmt::format("{} (sm_{})", gpu.id, gpu.architecture.sm);
}

std::string how_to_choose_gpu_for(isa::Architecture target) {
  for (const isa::Profile& each : isa::all_profiles()) {
    if (each.loads(target))
      return fmt::format("choose a GPU that does, with --gpu {0} or {1}={0}", each.id, kGpuVariable);
  }
  return "nor does any GPU that --gpu can choose";
}

std::string explain_wrong_gpu(std::string_view subject, isa::Architecture target, const isa::Profile& gpu) {
  return fmt::format("{} is for {}, which {} does not run; {}", subject, target.name(), describe(gpu),
                     how_to_choose_gpu_for(target));
}

std::string explain_later_gpu(std::string_view subject, const isa::Profile& gpu) {
  return fmt::format("{} needs a later GPU than {}, so it runs on {}; --gpu or {} chooses one", subject,
                     isa::default_profile().id, describe(gpu), kGpuVariable);
}

const isa::Profile* gpu_for(std::span<const PtxFile> files, const InputOptions& options) {
  std::vector<isa::Architecture> targets;
  targets.reserve(files.size());
  for (const PtxFile& file : files) targets.push_back(architecture_of(file));
  const auto first_refused_by = [&](const isa::Profile* gpu) {
    const auto found = std::ranges::find_if(targets, [&](isa::Architecture each) { return !gpu->loads(each); });
    return static_cast<size_t>(found - targets.begin());
  };
  const std::vector<const isa::Profile*> gpus = gpus_to_try(options.gpu);
  const size_t refused = first_refused_by(gpus.front());
  if (refused == files.size()) return options.gpu;
  if (options.gpu != nullptr) throw WrongGpu(explain_wrong_gpu(files[refused].name, targets[refused], *options.gpu));
  for (const isa::Profile* gpu : gpus) {
    if (first_refused_by(gpu) != files.size()) continue;
    if (options.warn) options.warn(explain_later_gpu(files[refused].name, *gpu));
    return gpu;
  }
  std::vector<std::string> parts;
  parts.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i)
    parts.push_back(fmt::format("{} is for {}", files[i].name, targets[i].name()));
  throw WrongGpu(fmt::format("no one GPU runs all of this code: {}", fmt::join(parts, ", ")));
}

}  // namespace ptxrun
