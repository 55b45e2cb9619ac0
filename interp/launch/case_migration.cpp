#include "interp/launch/case_migration.h"

#include "interp/launch/arguments.h"
#include "interp/launch/array_files.h"
#include "interp/launch/npy.h"
#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

/// `TYPE[COUNT]:@FILE`
struct FileUse {
  std::filesystem::path path;
  isa::Type type = isa::Type::kB8;
  std::optional<uint64_t> count;
  size_t type_at = 0;  ///< Offsets in the argument.
  size_t mark_at = 0;
};

std::optional<FileUse> use_of(std::string_view reference, std::string_view text, const std::filesystem::path& folder) {
  const std::string_view before =
      text.substr(0, text.rfind('@', static_cast<size_t>(reference.data() - text.data()) - 1));
  const size_t bracket = before.rfind('[');
  if (bracket == std::string_view::npos || !trim(before).ends_with(':')) return std::nullopt;
  const std::string_view name = trim(before.substr(0, bracket).substr(before.find_last_of("={(,.", bracket) + 1));
  const std::optional<isa::Type> type = isa::type_named(name);
  const std::filesystem::path path = folder / reference;
  if (!type || !std::filesystem::is_regular_file(path)) return std::nullopt;
  return FileUse{path, *type, parse_number<uint64_t>(trim(split_once(before.substr(bracket + 1), ']').first)),
                 static_cast<size_t>(name.data() - text.data()), before.size()};
}

/// Calls `change(use, argument)` from the last use to the first, so that offsets stay right.
template <class Change>
Case with_file_uses_changed(Case launch, const Change& change) {
  for (auto* list : {&launch.buffers, &launch.variables, &launch.arguments, &launch.pointers}) {
    for (std::string& argument : *list) {
      const std::string original = argument;
      for (auto references = file_references_in(original); !references.empty(); references.pop_back()) {
        if (const auto use = use_of(references.back(), original, launch.folder)) change(*use, argument);
      }
    }
  }
  return launch;
}

void mark_raw(const FileUse& use, std::string& argument) { argument.replace(use.mark_at, 1, kRawFile); }

void mark_bits(const FileUse& use, std::string& argument) {
  argument.replace(use.type_at, isa::name_of(use.type).size(), "b16");
}

bool holds_float16(const FileUse& use) try {
  return array_format_of(use.path) == ArrayFormat::kNpy &&
         !read_array(use.path, {isa::Type::kF16, use.count}).data.empty();
} catch (const BadInput&) {
  return false;
}

bool reads_as_numbers(const FileUse& use) try {
  const Array array = read_array(use.path, {isa::Type::kF64, use.count});
  return !use.count || *use.count == element_count(isa::Type::kF64, array.data);
} catch (const BadInput&) {
  return false;
}

bool is_meant_raw(const FileUse& use, bool states_format) {
  const ArrayFormat format = array_format_of(use.path);
  if (format == ArrayFormat::kRaw || format == ArrayFormat::kNpy) return false;
  const std::string content = read_file(use.path);
  if (is_npy(content) || (use.count && *use.count * isa::bytes_of(use.type) != content.size())) return false;
  const bool is_bytes = isa::bytes_of(use.type) == 1;
  if (is_bytes && (states_format || use.count)) return true;
  // A kernel may hash or unpack any file a word at a time.
  const bool is_words = states_format && (isa::is_integer(use.type) || isa::is_bits(use.type));
  if (format == ArrayFormat::kUnsupported) return is_words;
  if (is_words && content.find_first_of("0123456789") == std::string::npos) return true;
  if (format == ArrayFormat::kNpz) return !content.starts_with("PK");
  return !is_text(content) ||
         (is_bytes && format != ArrayFormat::kCsv && format != ArrayFormat::kTsv && !reads_as_numbers(use));
}

}  // namespace

Case migrated(Case launch) {
  const bool states_format = launch.states_format_below_3;
  return with_file_uses_changed(std::move(launch), [&](const FileUse& use, std::string& argument) {
    if (is_meant_raw(use, states_format)) return mark_raw(use, argument);
    if (states_format && use.type == isa::Type::kBf16 && holds_float16(use)) mark_bits(use, argument);
  });
}

Case as_read_before_format_3(Case launch) {
  return with_file_uses_changed(std::move(launch), [](const FileUse& use, std::string& argument) {
    if (extension_of(use.path) == ".bin") return;
    if (extension_of(use.path) != ".npy" && !is_npy(read_file(use.path))) return mark_raw(use, argument);
    if (use.type == isa::Type::kBf16) mark_bits(use, argument);
  });
}

}  // namespace ptxrun
