#include "cli/output_files.h"

#include <fmt/format.h>

#include <fstream>
#include <map>

#include "interp/launch/arguments.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/output_file.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

void require_folder_for(const fs::path& file) {
  if (!file.empty() && (!is_directory(fs::absolute(file).parent_path()) || is_directory(file)))
    throw BadInput(fmt::format("cannot write {}: {}", file.string(),
                               is_directory(file) ? "it is a folder" : "its folder does not exist"));
}

/// A slip such as `--junit k.ptx` must not overwrite the kernel.
void spare_sources(std::string_view flag, const fs::path& file,
                   std::initializer_list<std::string_view> spared = {".ptx", ".toml", ".cu", ".cuh"}) {
  if (is_one_of(extension_of(file), spared) && exists(file))
    throw BadInput(fmt::format("{} would overwrite {}; give it another file", flag, file.string()));
}

bool is_program(const fs::path& file) {
  std::string start(4, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start == "\177ELF" || start.starts_with("#!");
}

/// `exec --json ./test input` lacks a file, and must not overwrite the program.
void check_files_of_results(const Flags& flags) {
  const Flags::Checks& checks = flags.checks;
  std::map<fs::path, std::string_view> flags_by_file;
  for (const auto& [flag, file] : {std::pair("--json", checks.json),
                                   {"--junit", flags.sanitize ? flags.junit : ""},
                                   {"--coverage", flags.coverage},
                                   {"--report", flags.report},
                                   {"--sarif", checks.sarif},
                                   {"--write-suppressions", checks.new_suppressions}}) {
    if (file.empty() || (fs::exists(file) && !fs::is_regular_file(file))) continue;
    if (file != checks.new_suppressions)
      spare_sources(flag, file, {".ptx", ".toml", ".cu", ".cuh", ".cpp", ".h", ".py"});
    if (is_program(file))
      throw BadInput(fmt::format("{} would overwrite the program {}; give it another file", flag, file));
    if (const auto [other, is_new] = flags_by_file.try_emplace(fs::weakly_canonical(fs::absolute(file)), flag); !is_new)
      throw BadInput(fmt::format("{} and {} both name {}", other->second, flag, file));
  }
}

/// These are written only at the end.
void check_page_or_coverage(std::string_view flag, const std::string& file, const Flags& flags) {
  if (file.empty() || (fs::exists(file) && !fs::is_regular_file(file) && !fs::is_directory(file))) return;
  require_folder_for(file);
  spare_sources(flag, file, {".c", ".cc", ".cxx", ".hpp", ".cubin", ".fatbin", ".a", ".npy", ".npz"});
  std::vector<std::string> others = flags.inputs;
  others.insert(others.end(), flags.checks.suppressions.begin(), flags.checks.suppressions.end());
  others.insert(others.end(), {flags.trace.file, flags.save_case});
  for (const std::string& save : flags.save) others.emplace_back(split_once(save, '=').second);
  for (const std::string& argument : flags.arguments) {
    with_files_renamed(argument, [&](std::string_view name) { return others.emplace_back(name); });
  }
  for (const std::string& other : others) {
    std::error_code is_no_path;
    const fs::path path = fs::weakly_canonical(fs::absolute(other, is_no_path), is_no_path);
    if (!other.empty() && path == fs::weakly_canonical(fs::absolute(file)))
      throw BadInput(fmt::format("{} would overwrite {}, which the command uses; give it another file", flag, file));
  }
  const OutputFile can_be_written(file);
}

}  // namespace

void check_output_files(const Flags& flags) {
  check_files_of_results(flags);
  check_page_or_coverage("--coverage", flags.coverage, flags);
  check_page_or_coverage("--report", flags.report, flags);
  spare_sources("--junit", flags.junit);
  spare_sources("--svg", flags.svg.value_or(""));
  spare_sources("--save-case", flags.save_case, {".ptx", ".cu", ".cuh"});
  for (const std::string& save : flags.save) {
    spare_sources("--save", split_once(save, '=').second);
    require_folder_for(split_once(save, '=').second);
  }
  require_folder_for(flags.svg.value_or(""));
  // A campaign makes its folder, and may be told to put the report there.
  if (flags.out.empty()) require_folder_for(flags.junit);
}

}  // namespace ptxrun::cli
