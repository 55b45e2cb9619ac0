#include "interp/launch/array_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/json_array.h"
#include "interp/launch/npy.h"
#include "interp/launch/npz.h"
#include "interp/launch/table_text.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKnownFormats = ".npy, .npz, .csv, .tsv, .txt and .json";
constexpr std::string_view kRawHint = "raw@FILE takes any file's bytes";

Bytes content_of(const fs::path& path, const ArrayRequest& request) {
  // Enough to say what is wrong with a file of another type or size, and an end to /dev/zero.
  constexpr uint64_t kSlack = uint64_t{1} << 30;
  return read_bytes(path, kSlack + (request.count ? *request.count * isa::bytes_of(request.type) : kMaxBufferBytes));
}

Array decode_raw(Bytes content, isa::Type type) {
  if (content.size() % isa::bytes_of(type) != 0)
    throw BadInput(fmt::format("its {} bytes are not a whole number of {} values", content.size(), isa::name_of(type)));
  return {std::move(content)};
}

bool holds_numbers(std::string_view content, const ArrayRequest& request) try {
  if (!is_text(content) || content.find_first_of(" \t\r\n,;") == std::string_view::npos) return false;
  const std::string text = decoded_text(content);
  const ArrayRequest any{isa::Type::kF64, request.count.value_or(0)};
  return !(text.starts_with('[') ? decode_json_array(text, any) : decode_table(text, ArrayFormat::kPlainText, any))
              .data.empty();
} catch (const BadInput&) {
  return false;
}

/// Bytes may be anything, but wider elements are never meant to come from text or from a container.
Array decode_unknown(Bytes content, const fs::path& path, const ArrayRequest& request) {
  if (isa::bytes_of(request.type) == 1 || is_one_of(extension_of(path), {".bin", ".raw"}))
    return decode_raw(std::move(content), request.type);
  if (array_format_of(path) == ArrayFormat::kUnsupported || as_text(content).starts_with("PK\3\4"))
    throw BadInput(
        fmt::format("its name is not that of a format that ptxrun reads, which are {}; {}", kKnownFormats, kRawHint));
  if (holds_numbers(as_text(content), request))
    throw BadInput(fmt::format("it holds numbers as text, which is read only from .csv, .tsv, .txt and .json files; {}",
                               kRawHint));
  return decode_raw(std::move(content), request.type);
}

Array decode_text(std::string_view content, ArrayFormat format, const ArrayRequest& request) try {
  if (!is_text(content)) throw BadInput("it is not text");
  return format == ArrayFormat::kJson ? decode_json_array(decoded_text(content), request)
                                      : decode_table(decoded_text(content), format, request);
} catch (const BadInput& error) {
  if (is_text(content) && isa::bytes_of(request.type) > 1) throw;
  throw BadInput(fmt::format("{}; {}", error.what(), kRawHint));
}

template <class Decode>
Array naming_file(const fs::path& path, const Decode& decode) try {
  return decode();
} catch (const BadInput& error) {
  throw BadInput(fmt::format("{}: {}", path.string(), error.what()));
}

}  // namespace

ArrayFormat array_format_of(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return ArrayFormat::kNpy;
  if (extension == ".npz") return ArrayFormat::kNpz;
  if (extension == ".csv") return ArrayFormat::kCsv;
  if (extension == ".tsv") return ArrayFormat::kTsv;
  if (extension == ".txt") return ArrayFormat::kPlainText;
  if (extension == ".json") return ArrayFormat::kJson;
  const bool is_container = is_one_of(
      extension, {".gz",      ".bz2",   ".xz",    ".zst",    ".zip",  ".xls", ".xlsx",   ".ods",         ".mat",
                  ".h5",      ".hdf5",  ".nc",    ".pt",     ".pth",  ".pkl", ".pickle", ".safetensors", ".parquet",
                  ".feather", ".arrow", ".jsonl", ".ndjson", ".yaml", ".yml", ".xml",    ".mtx"});
  return is_container ? ArrayFormat::kUnsupported : ArrayFormat::kRaw;
}

std::pair<std::string_view, std::string_view> split_member(std::string_view reference) {
  const size_t colon = reference.rfind(':');
  if (colon == std::string_view::npos) return {reference, {}};
  const ArrayFormat format = array_format_of(reference.substr(0, colon));
  if (format != ArrayFormat::kNpz && format != ArrayFormat::kJson) return {reference, {}};
  return {reference.substr(0, colon), reference.substr(colon + 1)};
}

bool is_text(std::string_view content) try {
  const auto is_control = [](unsigned char each) { return each < ' ' && std::isspace(each) == 0; };
  return is_utf16(content)
             ? std::ranges::none_of(decoded_text(content), is_control)
             : std::ranges::none_of(without_file_marks(content), is_control) && !content.starts_with('\0');
} catch (const BadInput&) {
  return false;
}

Array read_array(const fs::path& path, const ArrayRequest& request) {
  const ArrayFormat format = array_format_of(path);
  if (format == ArrayFormat::kNpz) return naming_file(path, [&] { return read_npz(path, request); });
  const bool is_unknown = format == ArrayFormat::kRaw || format == ArrayFormat::kUnsupported;
  const bool is_binary = is_unknown || format == ArrayFormat::kNpy;
  Bytes content = content_of(path, is_binary ? request : ArrayRequest());
  return naming_file(path, [&] {
    if (format == ArrayFormat::kNpy || is_npy(as_text(content))) return decode_npy(std::move(content), request.type);
    return is_unknown ? decode_unknown(std::move(content), path, request)
                      : decode_text(as_text(content), format, request);
  });
}

Array read_raw_array(const fs::path& path, const ArrayRequest& request) {
  Bytes content = content_of(path, request);
  return naming_file(path, [&] { return decode_raw(std::move(content), request.type); });
}

void check_writable(const fs::path& path, size_t arrays) {
  const ArrayFormat format = array_format_of(path);
  if (format == ArrayFormat::kUnsupported) {
    throw BadInput(fmt::format("cannot write {}: ptxrun writes {}, and raw bytes under a name such as .bin",
                               path.string(), kKnownFormats));
  }
  if (format == ArrayFormat::kNpz) return require_libzip();
  const bool is_stream = fs::exists(path) && !fs::is_regular_file(path);
  if (arrays > 1 && !is_stream)
    throw BadInput(fmt::format("cannot write {} buffers to {}: only a .npz file holds several", arrays, path.string()));
}

void write_arrays(const fs::path& path, std::span<const ArrayView> arrays) {
  const ArrayFormat format = array_format_of(path);
  OutputFile file(path);
  if (format == ArrayFormat::kNpz) {
    write_npz(file, arrays);
    return file.commit();
  }
  for (const ArrayView& array : arrays) {
    if (format == ArrayFormat::kJson) {
      write_json_array(file, array);
    } else if (format == ArrayFormat::kRaw || format == ArrayFormat::kNpy) {
      if (format == ArrayFormat::kNpy) file.write(npy_header(array));
      file.write(as_text(array.data));
    } else {
      write_table(file, format, array);
    }
  }
  file.commit();
}

}  // namespace ptxrun
