#include "interp/launch/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// NumPy's letter for the type, or 0 if it has none.
char letter_of(isa::Type type) {
  if (isa::is_integer(type)) return isa::is_signed(type) ? 'i' : 'u';
  return isa::is_float(type) && type != isa::Type::kF16x2 ? 'f' : 0;
}

/// Whether elements of NumPy's `kind` are those of `type`, given that they have its size.
bool is_kind_of(isa::Type type, char kind) {
  if (isa::is_bits(type)) return true;
  if (letter_of(type) != 0) return letter_of(type) == (kind == 'b' ? 'u' : kind);
  // A format that NumPy lacks comes as bits: in integers, or as ml_dtypes saves it, which is 'V', or 'f1' for e5m2.
  if (kind == 'f') return type == isa::Type::kTf32 || type == isa::Type::kE5m2;
  return kind == 'u' || kind == 'i' || kind == 'V' || (kind == 'c' && type == isa::Type::kF32x2);
}

std::string describe_dtype(std::string_view dtype) {
  const auto size = parse_number<uint32_t>(dtype.substr(std::min<size_t>(dtype.size(), 2)));
  for (const std::string_view name : {"float", "int", "uint", "complex"}) {
    if (size && dtype[1] == name.front()) return fmt::format("'{}' ({}{})", dtype, name, 8 * *size);
  }
  return fmt::format("'{}'", dtype.substr(0, 16));
}

[[noreturn]] void malformed() { throw BadInput("its .npy header is damaged"); }

/// What follows `key` in the header's Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) malformed();
  const std::string_view value = trim(header.substr(colon + 1));
  if (value.empty()) malformed();
  return value;
}

std::vector<uint64_t> shape_of(std::string_view header) {
  std::vector<uint64_t> shape;
  for (const std::string_view text : split(split_once(after_key(header, "shape").substr(1), ')').first, ',')) {
    if (trim(text).empty()) continue;
    const auto extent = parse_number<uint64_t>(trim(text));
    if (!extent || shape.size() == kMostAxes) malformed();
    shape.push_back(*extent);
  }
  return shape;
}

Bytes to_c_order(const Bytes& data, const std::vector<uint64_t>& shape, size_t element_size) {
  Bytes ordered(data.size());
  for (size_t from = 0; from < data.size() / element_size; ++from) {
    size_t rest = from;
    size_t to = 0;
    for (const uint64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::copy_n(&data[from * element_size], element_size, &ordered[to * element_size]);
  }
  return ordered;
}

}  // namespace

bool is_npy(std::string_view content) { return content.starts_with(kMagic); }

Array decode_npy(Bytes data, isa::Type type) {
  const std::string_view content = as_text(data);
  if (!is_npy(content)) throw BadInput("it is not a .npy file");
  const size_t length_at = kMagic.size() + 2;
  if (content.size() < length_at + 4) malformed();
  const size_t length_size = content[kMagic.size()] == 1 ? 2 : 4;
  const auto header_size = static_cast<size_t>(load_bits(as_bytes(content.substr(length_at, length_size))));
  const std::string_view rest = content.substr(length_at + length_size);
  if (header_size > rest.size()) malformed();
  const std::string header(rest.substr(0, header_size));

  const std::string_view quoted = after_key(header, "descr");
  if (quoted.starts_with('[')) throw BadInput("it holds a structured array; save each field as an array of its own");
  const std::string_view dtype = split_once(quoted.substr(1), quoted.front()).first;
  const size_t element_size = isa::bytes_of(type);
  if (dtype.size() < 3 || parse_number<size_t>(dtype.substr(2)) != element_size || !is_kind_of(type, dtype[1])) {
    throw BadInput(fmt::format("it holds NumPy type {}, not {}", describe_dtype(dtype), isa::name_of(type)));
  }
  const std::vector<uint64_t> shape = shape_of(header);
  uint64_t size = element_size;
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size)) malformed();
  }
  const auto stored = as_bytes(rest.substr(header_size));
  if (stored.size() != size)
    throw BadInput(fmt::format("its header promises {} bytes, but it holds {}", size, stored.size()));

  data.erase(data.begin(), data.end() - static_cast<ptrdiff_t>(size));
  if (dtype.front() == '>' && dtype[1] != 'V') {
    const size_t part_size = std::max<size_t>(dtype[1] == 'c' ? element_size / 2 : element_size, 1);
    for (size_t at = 0; at < data.size(); at += part_size) std::ranges::reverse(std::span(data).subspan(at, part_size));
  }
  if (after_key(header, "fortran_order").starts_with("True")) data = to_c_order(data, shape, element_size);
  return {std::move(data), ArrayShape{shape}};
}

std::string npy_header(const ArrayView& array) {
  const size_t element_size = isa::bytes_of(array.type);
  const char letter = letter_of(array.type) != 0 ? letter_of(array.type) : element_size == 16 ? 'V' : 'u';
  const std::vector<uint64_t>& extents = array.shape.extents;
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}", letter,
                                   element_size, fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
  const size_t preamble = kMagic.size() + 4;
  header.resize(align_up(preamble + header.size() + 1, 64) - preamble - 1, ' ');
  header += '\n';
  return fmt::format("{}\1{}{}{}", kMagic, '\0', as_text(bytes_holding(static_cast<uint16_t>(header.size()))), header);
}

}  // namespace ptxrun
