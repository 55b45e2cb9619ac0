#include "interp/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "interp/ir/checker.h"
#include "interp/ir/deferred.h"
#include "support/cache_folder.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

bool has_large_file(std::span<const PtxFile> files) {
  constexpr size_t kLargeFileBytes = size_t{1} << 20;
  return std::ranges::any_of(files, [](const PtxFile& file) { return file.text.size() >= kLargeFileBytes; });
}

/// The empty file that records that these texts have passed a whole check by this release. The path is empty if there
/// is no cache folder.
fs::path marker_for(std::span<const PtxFile> files) {
  StableHash hash;
  for (const PtxFile& file : files) {
    hash.add(file.text.size());
    hash.add(std::hash<std::string>()(file.text));
  }
  const fs::path cache = cache_folder();
  return cache.empty() ? cache : cache / fmt::format("checked-" PTXRUN_VERSION "/{:016x}", hash.value());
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
  const fs::path marker = marker_for(files);
  std::error_code error;  // A cache that cannot be read or written only costs time.
  if (fs::exists(marker, error)) return compile_on_demand(files);
  std::unique_ptr<ir::Program> program = compile(files);
  fs::create_directories(marker.parent_path(), error);
  if (!error) std::ofstream(marker).close();
  return program;
}

}  // namespace ptxrun
