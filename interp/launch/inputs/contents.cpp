#include "interp/launch/inputs/contents.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/inputs/binary_modules.h"
#include "interp/launch/inputs/cuda_source.h"
#include "interp/launch/ptx_files.h"
#include "support/binary.h"

namespace ptxrun {
namespace {

void add_target(std::vector<std::string>& targets, std::string_view target) {
  if (!target.empty() && std::ranges::count(targets, target) == 0) targets.emplace_back(target);
}

ModuleContents contents_of_text(const std::string& name, PtxFile file) {
  ModuleContents contents{name};
  add_target(contents.ptx_targets, target_in(file.clean_text()));
  contents.files.push_back(std::move(file));
  return contents;
}

ModuleContents contents_of_binary(const BinaryModule& module, EmbeddedPtx ptx, const isa::Profile* gpu) {
  ModuleContents contents{module.name(), module.number, std::string(module.member)};
  std::vector<fatbin::Entry> entries = module.entries;
  std::ranges::stable_sort(entries, {}, [](const fatbin::Entry& entry) { return entry.target.sm; });
  for (const fatbin::Entry& entry : entries) {
    if (contents.source.empty()) contents.source = trim(up_to_nul(entry.source));
    if (entry.kind == fatbin::Kind::kPtx) add_target(contents.ptx_targets, entry.target.name());
    if (entry.kind == fatbin::Kind::kCubin) add_target(contents.machine_code_targets, entry.target.name());
  }
  contents.files = std::move(ptx.files);
  contents.why_unusable = std::move(ptx.why_missing);
  if (!contents.files.empty()) {
    add_target(contents.ptx_targets, target_in(contents.files.front().text));
  } else if (const fatbin::Entry* const other = module.other_ptx(gpu); other != nullptr) {
    contents.files = {{fmt::format("<PTX of {}>", module.name()), std::string(up_to_nul(other->unpack()))}};
  } else {
    contents.machine_code_kernels = module.machine_code_kernels(gpu);
  }
  return contents;
}

}  // namespace

void for_each_module(InputFile file, const InputOptions& options, Inventory inventory,
                     const std::function<void(ModuleContents)>& visit) {
  if (file.kind() == InputFile::Kind::kPtx) {
    for (PtxFile& module : all_modules_in(file.take_ptx())) visit(contents_of_text(file.name(), std::move(module)));
  } else if (file.kind() == InputFile::Kind::kCudaSource) {
    const CudaSource source(file, options, false);
    CudaSource::Compiled compiled = inventory == Inventory::kEverything ? source.compile_all() : source.compile();
    ModuleContents contents = contents_of_text(file.name(), std::move(compiled.ptx));
    contents.warnings = std::move(compiled.warnings);
    visit(std::move(contents));
  } else {
    const std::vector<BinaryModule> modules = modules_in_binary(file, options.module);
    bool has_visited = false;
    for (const BinaryModule& module : modules) {
      EmbeddedPtx ptx =
          module.ptx(options.gpu, inventory == Inventory::kAllPtx ? SourceLines::kRecovered : SourceLines::kAsFound);
      if (ptx.files.empty() && inventory == Inventory::kUsablePtx) continue;
      visit(contents_of_binary(module, std::move(ptx), options.gpu));
      has_visited = true;
    }
    if (!has_visited) refuse_binary(modules, options.gpu);
  }
}

}  // namespace ptxrun
