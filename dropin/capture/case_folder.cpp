#include "dropin/capture/case_folder.h"

#include <fmt/format.h>

#include "dropin/capture/kernel_names.h"
#include "interp/launch/spelling.h"
#include "support/files.h"
#include "support/output_file.h"

namespace ptxrun::capture {
namespace {

namespace fs = std::filesystem;

std::string comment(std::string_view text) {
  std::string line = fmt::format("# {}", text);
  std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
  return line + '\n';
}

}  // namespace

CaseFolder::CaseFolder(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_ / "data", error);
  if (error) throw BadInput(fmt::format("cannot make {}: {}", (path_ / "data").string(), error.message()));
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    const std::string name = entry.path().filename();
    last_number_ = std::max<uint64_t>(last_number_, parse_number<uint32_t>(split_once(name, '-').first).value_or(0));
  }
}

fs::path CaseFolder::add(const Snapshot& snapshot, std::string_view title,
                         std::optional<isa::CompilerRelease> compiler) {
  Case stored = spell(snapshot.launch, [&](const std::string& suggested, std::string_view content) {
    return store(content, fs::path(suggested).extension());
  });
  stored.compiler = compiler;
  for (const PtxFile& file : snapshot.launch.files) stored.ptx.push_back(store(file.text, ".ptx"));
  std::string text = comment(title);
  for (const std::string& warning : snapshot.warnings) text += comment("warning: " + warning);
  const auto next_path = [&] {
    return path_ / fmt::format("{:04}-{}.toml", ++last_number_, short_name_of(stored.kernel));
  };
  OutputFile file(path_ / "case.toml");
  file.write(text + to_toml(stored));
  fs::path path = next_path();
  while (!file.commit_if_new(path)) path = next_path();
  return path;
}

std::string CaseFolder::store(std::string_view content, const fs::path& extension) const {
  std::string name = fmt::format("data/{:016x}{}", std::hash<std::string_view>()(content), extension.string());
  if (!fs::exists(path_ / name)) write_file(path_ / name, content);
  return name;
}

}  // namespace ptxrun::capture
