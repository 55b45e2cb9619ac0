#include "interp/compile.h"

#include <algorithm>

#include "interp/checked_files.h"
#include "interp/ir/checker.h"
#include "interp/ir/deferred.h"

namespace ptxrun {
namespace {

bool has_large_file(std::span<const PtxFile> files) {
  constexpr size_t kLargeFileBytes = size_t{1} << 20;
  return std::ranges::any_of(files, [](const PtxFile& file) { return file.text.size() >= kLargeFileBytes; });
}

}  // namespace

std::unique_ptr<ir::Program> compile(std::span<const PtxFile> files) {
  Diagnostics diagnostics;
  std::vector<std::unique_ptr<ir::Module>> modules;
  for (const PtxFile& file : files) modules.push_back(ir::check_module(file.name, file.text, diagnostics));
  auto program = diagnostics.empty() ? ir::Program::link(std::move(modules), diagnostics) : nullptr;
  if (program == nullptr) throw InvalidPtx(diagnostics);
  return program;
}

std::unique_ptr<ir::Program> compile_on_demand(std::span<const PtxFile> files) {
  if (!has_large_file(files)) return compile(files);
  std::vector<std::unique_ptr<Source>> sources;
  for (const PtxFile& file : files) sources.push_back(std::make_unique<Source>(file.name, file.text));
  std::unique_ptr<ir::Program> program = ir::link_deferring(std::move(sources));
  // An error may have misled the outline, so only the whole text can say what it is.
  return program != nullptr ? std::move(program) : compile(files);
}

std::unique_ptr<ir::Program> compile_with_cache(std::span<const PtxFile> files) {
  if (!has_large_file(files)) return compile(files);
  const CheckedFiles checked(files);
  if (checked.are_known_valid()) return compile_on_demand(files);
  std::unique_ptr<ir::Program> program = compile(files);
  checked.remember_valid();
  return program;
}

}  // namespace ptxrun
