#include "interp/launch/case.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "interp/launch/array_files.h"
#include "interp/launch/case_migration.h"
#include "interp/launch/compiler_choice.h"
#include "interp/launch/gpu_choice.h"
#include "interp/launch/inner_pointers.h"
#include "interp/launch/toml_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kCaseFormat = 3;

std::string list_of(std::vector<std::string> texts) {
  for (std::string& text : texts) text = toml_string(text);
  return texts.size() < 2 ? fmt::format("[{}]", fmt::join(texts, ""))
                          : fmt::format("[\n  {},\n]", fmt::join(texts, ",\n  "));
}

std::string list_of(Dim3 extent) { return fmt::format("[{}, {}, {}]", extent.x, extent.y, extent.z); }

bool lists_memory(const Case& launch) {
  return !launch.buffers.empty() || !launch.variables.empty() || !launch.pointers.empty();
}

/// Returns the lowest format that can express the case, so that older releases read what they can.
int64_t format_for(const Case& launch) {
  const auto needs_format_3 = [](const std::string& argument) {
    return contains(argument, kRawFile) ||
           (!trim(argument).starts_with('@') &&
            std::ranges::any_of(file_references_in(argument), [](std::string_view reference) {
              const ArrayFormat format = array_format_of(split_member(reference).first);
              return format != ArrayFormat::kRaw && format != ArrayFormat::kNpy && format != ArrayFormat::kUnsupported;
            }));
  };
  for (const auto* list : {&launch.buffers, &launch.variables, &launch.arguments, &launch.pointers}) {
    if (std::ranges::any_of(*list, needs_format_3)) return 3;
  }
  const auto has_pointer = [](const std::string& argument) {
    return contains(with_files_renamed(argument, [](std::string_view) { return ""; }), "&");
  };
  return lists_memory(launch) || std::ranges::any_of(launch.arguments, has_pointer) ? 2 : 1;
}

}  // namespace

Dim3 extent_of(std::span<const uint64_t> sizes, std::string_view what) {
  if (sizes.size() > 3 || std::ranges::any_of(sizes, [](uint64_t size) { return size == 0 || size > UINT32_MAX; })) {
    throw BadInput(fmt::format("{} takes one to three sizes, each at least 1 and below 2^32", what));
  }
  const auto size = [&](size_t axis) { return axis < sizes.size() ? static_cast<uint32_t>(sizes[axis]) : 1; };
  return {size(0), size(1), size(2)};
}

Case read_case(const fs::path& path) {
  const TomlFile file(path, kCaseFormat,
                      {"ptx", "kernel", "grid", "block", "shared", "args", "seed", "print", "tolerance", "cluster",
                       "cooperative", "buffers", "variables", "pointers", "nvcc_flags", "gpu", "compiler"});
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
  launch.buffers = file.texts("buffers");
  launch.variables = file.texts("variables");
  launch.pointers = file.texts("pointers");
  launch.input_options = {.flags = file.texts("nvcc_flags"), .folder = launch.folder, .gpu = gpu_named_in(file)};
  launch.compiler = compiler_named_in(file);
  if (launch.ptx.empty())
    throw BadInput(fmt::format("{}: a case needs its PTX, as in ptx = \"kernel.ptx\"", path.string()));
  if (file.number("format", INT64_MAX) >= 3) return launch;
  launch.states_format_below_3 = file.find("format") != nullptr;
  return migrated(std::move(launch));
}

void write_case(const Case& launch, const fs::path& path, InputFiles inputs,
                const std::function<void()>& write_companions) {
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
  Case moved = launch;
  if (launch.code && (launch.code->is_compiled || launch.code->is_extracted)) {
    moved.ptx.clear();
    moved.input_options = {.gpu = launch.input_options.gpu};
    moved.kernel = launch.code->symbol;
    for (const PtxFile& file : launch.code->files) {
      moved.ptx.push_back(fmt::format("{}.{}.ptx", path.stem().string(), copies++));
      write_file(folder / moved.ptx.back(), file.text);
    }
  } else {
    for (std::string& name : moved.ptx) name = refer_to(name);
  }
  for (auto* list : {&moved.buffers, &moved.variables, &moved.arguments, &moved.pointers}) {
    for (std::string& text : *list) text = with_files_renamed(text, refer_to);
  }
  for (const auto* list : {&moved.ptx, &moved.buffers, &moved.variables, &moved.arguments, &moved.pointers}) {
    for (const std::string& text : *list) {
      if (!fits_in_toml(text)) throw BadInput(fmt::format("a case cannot hold '{}', which is not UTF-8", text));
    }
  }
  write_companions();
  write_file(path, to_toml(moved));
}

std::string to_toml(const Case& launch) {
  std::string text = fmt::format("format = {}\nptx = {}\n", format_for(launch), list_of(launch.ptx));
  if (!launch.input_options.flags.empty())
    text += fmt::format("nvcc_flags = {}\n", list_of(launch.input_options.flags));
  if (launch.input_options.gpu != nullptr) text += fmt::format("gpu = \"{}\"\n", launch.input_options.gpu->id);
  if (launch.compiler) text += fmt::format("compiler = \"{}\"\n", *launch.compiler);
  if (!launch.kernel.empty()) text += fmt::format("kernel = {}\n", toml_string(launch.kernel));
  text += fmt::format("grid = {}\nblock = {}\n", list_of(launch.grid), list_of(launch.block));
  if (launch.cluster) text += fmt::format("cluster = {}\n", list_of(*launch.cluster));
  if (launch.cooperative) text += "cooperative = true\n";
  if (launch.shared_bytes != 0) text += fmt::format("shared = {}\n", launch.shared_bytes);
  if (!launch.buffers.empty()) text += fmt::format("buffers = {}\n", list_of(launch.buffers));
  if (!launch.variables.empty()) text += fmt::format("variables = {}\n", list_of(launch.variables));
  text += fmt::format("args = {}\n", list_of(launch.arguments));
  if (!launch.pointers.empty()) text += fmt::format("pointers = {}\n", list_of(launch.pointers));
  if (launch.seed != 0) text += fmt::format("seed = {}\n", launch.seed);
  if (!launch.print.empty()) text += fmt::format("print = {}\n", list_of(launch.print));
  if (!launch.tolerances.empty()) text += "\n[tolerance]\n";
  for (const auto& [name, ulps] : launch.tolerances) text += fmt::format("{} = {}\n", toml_string(name), ulps);
  return text;
}

Selection read_code(const Case& launch) {
  std::vector<InputFile> inputs;
  inputs.reserve(launch.ptx.size());
  for (const std::string& name : launch.ptx) inputs.emplace_back(launch.folder / name);
  return select_code(std::move(inputs), {SymbolKind::kKernel, launch.kernel}, launch.input_options);
}

Launch prepare(const Case& launch) {
  Selection code = launch.code ? *launch.code : read_code(launch);
  Launch prepared = prepare(launch, std::move(code.files));
  prepared.kernel = std::move(code.symbol);
  prepared.gpu = code.gpu;
  return prepared;
}

Launch prepare(const Case& launch, std::vector<PtxFile> files) {
  Launch prepared{std::move(files), launch.kernel,     launch.grid, launch.block, launch.shared_bytes, {}, {},
                  launch.cluster,   launch.cooperative};
  prepared.portable_addresses = lists_memory(launch);
  prepared.gpu = launch.input_options.gpu;
  ArgumentParser parser(prepared, {launch.folder, launch.seed});
  for (const std::string& buffer : launch.buffers) parser.add_buffer(buffer);
  for (const std::string& variable : launch.variables) {
    Buffer& buffer = parser.add_buffer(variable);
    if (buffer.is_undefined) throw BadInput(fmt::format("variable '{}' cannot be undefined", buffer.name));
    buffer.variable = buffer.name;
  }
  for (const std::string& argument : launch.arguments) parser.add_argument(argument);
  add_inner_pointers(prepared, parser, launch.pointers, launch.folder);
  for (const auto& [name, ulps] : launch.tolerances) prepared.buffers[buffer_named(prepared, name)].tolerance = ulps;
  return prepared;
}

}  // namespace ptxrun
