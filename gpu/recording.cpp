#include "gpu/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "interp/launch/compiler_choice.h"
#include "interp/launch/gpu_choice.h"
#include "interp/launch/toml_file.h"
#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRecordingFormat = 1;
constexpr std::string_view kSuffix = ".gpu.toml";
constexpr size_t kBytesPerLine = 32;

void add_pointers(const Launch& launch, StableHash& hash) {
  const auto add = [&](const std::vector<Pointer>& pointers) { hash.add(std::as_bytes(std::span(pointers))); };
  for (const Argument& argument : launch.arguments) add(argument.pointers);
  for (const Buffer& buffer : launch.buffers) {
    hash.add(as_bytes(buffer.variable));
    add(buffer.pointers);
    for (const auto& [offset, made] : buffer.objects) {
      hash.add(offset);
      std::visit([&](const auto& object) { object.add_to(hash); }, made);
    }
  }
}

/// Hashes everything that can change the results, except the kernel's name, which a case may leave out. Recordings
/// store this digest, so it must never change.
std::string digest_of(const Launch& launch) {
  StableHash hash;
  for (const PtxFile& file : launch.files) {
    std::string text(file.clean_text());
    std::erase(text, '\r');  // Git may change line endings.
    hash.add(as_bytes(text));
  }
  for (const Dim3& extent : {launch.grid, launch.block}) {
    for (const uint32_t size : {extent.x, extent.y, extent.z}) hash.add(size);
  }
  hash.add(launch.shared_bytes);
  if (launch.cluster) hash.add(std::as_bytes(std::span(&*launch.cluster, 1)));
  if (launch.cooperative) hash.add(1);
  for (const Argument& argument : launch.arguments) {
    hash.add(argument.bytes);
    for (const EmbeddedObject& each : argument.objects)
      std::visit([&](const auto& object) { object.add_to(hash); }, each.object);
  }
  for (const Binding& binding : launch.bindings) {
    hash.add(as_bytes(binding.name));
    binding.texture.add_to(hash);
  }
  for (const Buffer& buffer : launch.buffers) hash.add(buffer.data);
  if (launch.portable_addresses) add_pointers(launch, hash);
  return fmt::format("{:016x}", hash.value());
}

std::string to_hex(isa::Type type, const Bytes& data) {
  std::string text;
  for (size_t i = 0; i < element_count(type, data); ++i) {
    text += i * isa::bytes_of(type) % kBytesPerLine == 0 ? '\n' : ' ';
    text += format_bits(type, element_of(type, data, i)).substr(2);
  }
  return text;
}

Bytes from_hex(isa::Type type, const std::string& text) {
  Bytes data;
  std::istringstream words(text);
  for (std::string word; words >> word;) append_bits(data, parse_value(type, "0x" + word), isa::bytes_of(type));
  return data;
}

/// A kernel may print any bytes, and TOML holds only UTF-8: `%` and all that is not ASCII become `%XX`.
std::string escape_bytes(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes)
    text += byte == '%' || byte > '~' ? fmt::format("%{:02X}", byte) : std::string(1, static_cast<char>(byte));
  return text;
}

std::string unescape_bytes(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto escaped = text[at] == '%' ? parse_number<uint8_t>(text.substr(at + 1, 2), 16) : std::nullopt;
    bytes += escaped ? static_cast<char>(*escaped) : text[at];
    if (escaped) at += 2;
  }
  return bytes;
}

std::string line_of(const Buffer& buffer, const Bytes& result) {
  return fmt::format("{} = {}\n", toml_string(buffer.name),
                     result != buffer.data ? fmt::format("'''{}\n'''", to_hex(buffer.type, result)) : "\"unchanged\"");
}

std::optional<Bytes> stored_result(const TomlFile& file, std::string_view table, const Buffer& buffer) {
  const toml::node* stored = toml::node_view(file.find(table))[buffer.name].node();
  if (stored == nullptr) return std::nullopt;
  const std::string text = file.as_text(*stored, buffer.name);
  Bytes result;
  try {
    result = text == "unchanged" ? buffer.data : from_hex(buffer.type, text);
  } catch (const BadInput& error) {
    file.fail(*stored, fmt::format("buffer '{}': {}", buffer.name, error.what()));
  }
  if (result.size() != buffer.data.size())
    file.fail(*stored, fmt::format("buffer '{}' has the wrong size", buffer.name));
  return result;
}

/// A misspelt name would be taken for a variable that the GPU dropped, and would not be compared.
void require_known_globals(const TomlFile& file, std::span<const Buffer> globals) {
  const toml::node* const table = file.find("globals");
  if (table == nullptr || globals.empty()) return;
  if (!table->is_table()) file.fail(*table, "'globals' takes a table");
  std::set<std::string_view> names;
  for (const Buffer& global : globals) names.insert(global.name);
  for (const auto& [name, node] : *table->as_table()) {
    if (!names.contains(name.str()))
      file.fail(node, fmt::format("the launch has no '{}' among its globals", name.str()));
  }
}

TomlFile open_recording(const fs::path& path) {
  return {path,
          kRecordingFormat,
          {"kernel", "launch", "device", "gpu", "compiler", "fault", "printed", "buffers", "globals"}};
}

/// The device is named as DeviceInfo::description() does it.
isa::CompilerRelease compiler_implied_by(std::string_view device) {
  constexpr std::string_view kBeforeVersion = ", CUDA ";
  const size_t at = device.rfind(kBeforeVersion);
  const std::string_view version = at != std::string_view::npos ? device.substr(at + kBeforeVersion.size()) : "";
  return isa::parse_release(version).value_or(isa::kFirstModeledCompiler);
}

bool was_made_from(const TomlFile& recording, const Launch& launch) {
  const std::string kernel = recording.text("kernel");
  const std::string_view symbol = kernel;
  return recording.text("launch") == digest_of(launch) && !symbols_named(launch.kernel, {&symbol, 1}).empty();
}

}  // namespace

fs::path recording_of(const fs::path& case_file) { return fs::path(case_file).replace_extension(kSuffix); }

std::vector<fs::path> cases_in(const fs::path& folder) {
  std::vector<fs::path> cases;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (extension_of(entry.path()) == ".toml" && extension_of(entry.path().stem()) != ".gpu")
      cases.push_back(entry.path());
  }
  std::ranges::sort(cases);
  return cases;
}

void write_recording(const fs::path& path, const Launch& launch, const Outcome& outcome,
                     std::optional<isa::CompilerRelease> compiler) {
  std::string text = fmt::format("format = {}\nkernel = {}\nlaunch = \"{}\"\ndevice = {}\n", kRecordingFormat,
                                 toml_string(launch.kernel), digest_of(launch), toml_string(outcome.device));
  if (launch.gpu != nullptr) text += fmt::format("gpu = \"{}\"\n", launch.gpu->id);
  // Older releases of ptxrun refuse the key, so it is left out where the device tells as much.
  if (compiler && *compiler != compiler_implied_by(outcome.device))
    text += fmt::format("compiler = \"{}\"\n", *compiler);
  if (!outcome.finished()) text += fmt::format("fault = {}\n", toml_string(outcome.message));
  if (!outcome.printed.empty()) text += fmt::format("printed = {}\n", toml_string(escape_bytes(outcome.printed)));
  text += "\n[buffers]\n";
  for (size_t i = 0; i < outcome.buffers.size(); ++i) text += line_of(launch.buffers[i], outcome.buffers[i]);
  if (!outcome.globals.empty()) text += "\n[globals]\n";
  for (const Buffer& global : launch.globals) {
    if (outcome.globals.contains(global.name)) text += line_of(global, outcome.globals.at(global.name));
  }
  write_file(path, text);
}

bool Recording::is_of(const Launch& launch) const { return was_made_from(open_recording(path_), launch); }

const isa::Profile* Recording::gpu() const { return gpu_named_in(open_recording(path_)); }

isa::CompilerRelease Recording::compiler() const {
  const TomlFile file = open_recording(path_);
  return compiler_named_in(file).value_or(compiler_implied_by(file.text("device")));
}

Outcome Recording::run(const Launch& launch) {
  const TomlFile file = open_recording(path_);
  if (file.find("launch") == nullptr)
    throw BadInput(fmt::format("{}: this is not a whole recording; record it again", path_.string()));
  if (!was_made_from(file, launch))
    throw BadInput(fmt::format("{}: the case has changed since this was recorded; record it again", path_.string()));
  require_known_globals(file, launch.globals);
  Outcome outcome{
      .message = file.text("fault"), .printed = unescape_bytes(file.text("printed")), .device = file.text("device")};
  if (!outcome.message.empty()) {
    outcome.status = Outcome::Status::kFaulted;
    return outcome;
  }
  for (const Buffer& buffer : launch.buffers) {
    std::optional<Bytes> result = stored_result(file, "buffers", buffer);
    if (!result) throw BadInput(fmt::format("{}: buffer '{}' is missing", path_.string(), buffer.name));
    outcome.buffers.push_back(std::move(*result));
  }
  for (const Buffer& global : launch.globals) {
    if (auto result = stored_result(file, "globals", global)) outcome.globals[global.name] = std::move(*result);
  }
  return outcome;
}

}  // namespace ptxrun
