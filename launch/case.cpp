#include "launch/case.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "launch/arguments.h"
#include "launch/toml_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kCaseFormat = 1;

std::string list_of(std::vector<std::string> texts) {
  for (std::string& text : texts) text = toml_string(text);
  return texts.size() < 2 ? fmt::format("[{}]", fmt::join(texts, ""))
                          : fmt::format("[\n  {},\n]", fmt::join(texts, ",\n  "));
}

std::string list_of(Dim3 extent) { return fmt::format("[{}, {}, {}]", extent.x, extent.y, extent.z); }

}  // namespace

Dim3 extent_of(std::span<const uint64_t> sizes, std::string_view what) {
  if (sizes.size() > 3 || std::ranges::any_of(sizes, [](uint64_t size) { return size == 0 || size > UINT32_MAX; })) {
    throw BadInput(fmt::format("{} takes one to three sizes, each at least 1 and below 2^32", what));
  }
  const auto size = [&](size_t axis) { return axis < sizes.size() ? static_cast<uint32_t>(sizes[axis]) : 1; };
  return {size(0), size(1), size(2)};
}

Case read_case(const fs::path& path) {
  const TomlFile file(
      path, kCaseFormat,
      {"ptx", "kernel", "grid", "block", "shared", "args", "seed", "print", "tolerance", "cluster", "cooperative"});
  const auto extent = [&](std::string_view key) {
    return extent_of(file.numbers(key, UINT32_MAX), fmt::format("{}: '{}'", path.string(), key));
  };
  Case launch{path.parent_path(),  file.texts("ptx"),
              file.text("kernel"), extent("grid"),
              extent("block"),     static_cast<uint32_t>(file.number("shared", UINT32_MAX)),
              file.texts("args"),  file.number("seed", INT64_MAX),
              file.texts("print"), file.numbers_by_name("tolerance")};
  if (file.find("cluster") != nullptr) launch.cluster = extent("cluster");
  launch.cooperative = file.flag("cooperative");
  if (launch.ptx.empty())
    throw BadInput(fmt::format("{}: a case needs its PTX, as in ptx = \"kernel.ptx\"", path.string()));
  return launch;
}

void write_case(const Case& launch, const fs::path& path, InputFiles inputs) {
  const fs::path folder = fs::absolute(path).parent_path();
  size_t copies = 0;
  const auto refer_to = [&](std::string_view name) {
    if (name == "-") throw BadInput("a stored case cannot read standard input");
    const fs::path original = launch.folder / name;
    if (inputs == InputFiles::kReferTo) return fs::proximate(original, folder).string();
    std::string copy = fmt::format("{}.{}{}", path.stem().string(), copies++, original.extension().string());
    write_file(folder / copy, read_file(original));
    return copy;
  };
  std::vector<std::string> ptx = launch.ptx;
  for (std::string& name : ptx) name = refer_to(name);
  std::vector<std::string> arguments = launch.arguments;
  for (std::string& argument : arguments) argument = with_files_renamed(argument, refer_to);

  std::string text = fmt::format("format = {}\nptx = {}\n", kCaseFormat, list_of(ptx));
  if (!launch.kernel.empty()) text += fmt::format("kernel = {}\n", toml_string(launch.kernel));
  text += fmt::format("grid = {}\nblock = {}\n", list_of(launch.grid), list_of(launch.block));
  if (launch.cluster) text += fmt::format("cluster = {}\n", list_of(*launch.cluster));
  if (launch.cooperative) text += "cooperative = true\n";
  if (launch.shared_bytes != 0) text += fmt::format("shared = {}\n", launch.shared_bytes);
  text += fmt::format("args = {}\n", list_of(arguments));
  if (launch.seed != 0) text += fmt::format("seed = {}\n", launch.seed);
  if (!launch.print.empty()) text += fmt::format("print = {}\n", list_of(launch.print));
  if (!launch.tolerances.empty()) text += "\n[tolerance]\n";
  for (const auto& [name, ulps] : launch.tolerances) text += fmt::format("{} = {}\n", toml_string(name), ulps);
  write_file(path, text);
}

size_t buffer_named(const Launch& launch, std::string_view name) {
  const auto found = std::ranges::find(launch.buffers, name, &Buffer::name);
  if (found != launch.buffers.end()) return static_cast<size_t>(found - launch.buffers.begin());
  std::string names;
  for (const Buffer& buffer : launch.buffers) names += (names.empty() ? "; the buffers are: " : ", ") + buffer.name;
  throw BadInput(fmt::format("there is no buffer named '{}'{}", name, names));
}

Launch prepare(const Case& launch) {
  std::vector<PtxFile> files;
  for (const std::string& name : launch.ptx) {
    const fs::path path = launch.folder / name;
    files.push_back({path.string(), read_file(path)});
  }
  return prepare(launch, std::move(files));
}

Launch prepare(const Case& launch, std::vector<PtxFile> files) {
  Launch prepared{std::move(files), launch.kernel,     launch.grid, launch.block, launch.shared_bytes, {}, {},
                  launch.cluster,   launch.cooperative};
  for (const std::string& argument : launch.arguments) add_argument(prepared, argument, {launch.folder, launch.seed});
  for (const auto& [name, ulps] : launch.tolerances) prepared.buffers[buffer_named(prepared, name)].tolerance = ulps;
  return prepared;
}

}  // namespace ptxrun
