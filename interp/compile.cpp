#include "interp/compile.h"

#include <algorithm>

#include "interp/ir/checker.h"
#include "interp/ir/deferred.h"

namespace ptxrun {

constexpr size_t kLargeFileBytes = size_t{1} << 20;

std::unique_ptr<ir::Program> compile(std::span<const PtxFile> files) {
  Diagnostics diagnostics;
  std::vector<std::unique_ptr<ir::Module>> modules;
  for (const PtxFile& file : files) modules.push_back(ir::check_module(file.name, file.text, diagnostics));
  auto program = diagnostics.empty() ? ir::Program::link(std::move(modules), diagnostics) : nullptr;
  if (program == nullptr) throw InvalidPtx(diagnostics);
  return program;
}

std::unique_ptr<ir::Program> compile_on_demand(std::span<const PtxFile> files) {
  if (std::ranges::all_of(files, [](const PtxFile& file) { return file.text.size() < kLargeFileBytes; }))
    return compile(files);
  std::vector<std::unique_ptr<Source>> sources;
  for (const PtxFile& file : files) sources.push_back(std::make_unique<Source>(file.name, file.text));
  std::unique_ptr<ir::Program> program = ir::link_deferring(std::move(sources));
  // An error may have misled the outline, so only the whole text can say what it is.
  return program != nullptr ? std::move(program) : compile(files);
}

}  // namespace ptxrun
