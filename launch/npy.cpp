#include "launch/npy.h"

#include <fmt/format.h>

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
    if (!extent) malformed();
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

Bytes decode_npy(std::string_view content, isa::Type type) {
  const size_t length_at = kMagic.size() + 2;
  if (content.size() < length_at + 4) malformed();
  const size_t length_size = content[kMagic.size()] == 1 ? 2 : 4;
  const auto header_size = static_cast<size_t>(load_bits(as_bytes(content.substr(length_at, length_size))));
  const std::string_view rest = content.substr(length_at + length_size);
  if (header_size > rest.size()) malformed();
  const std::string_view header = rest.substr(0, header_size);

  const std::string_view quoted = after_key(header, "descr");
  const std::string_view dtype = split_once(quoted.substr(1), quoted.front()).first;
  const size_t element_size = isa::bytes_of(type);
  if (dtype.size() < 3 || parse_number<size_t>(dtype.substr(2)) != element_size ||
      (letter_of(type) != 0 && letter_of(type) != (dtype[1] == 'b' ? 'u' : dtype[1]))) {
    throw BadInput(fmt::format("it holds NumPy type '{}', not {}", dtype.substr(0, 16), isa::name_of(type)));
  }
  const std::vector<uint64_t> shape = shape_of(header);
  uint64_t size = element_size;
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size)) malformed();
  }
  const auto stored = as_bytes(rest.substr(header_size));
  if (stored.size() != size)
    throw BadInput(fmt::format("its header promises {} bytes, but it holds {}", size, stored.size()));

  Bytes data(stored.begin(), stored.end());
  if (dtype.front() == '>') {
    for (size_t at = 0; at < data.size(); at += element_size)
      std::ranges::reverse(std::span(data).subspan(at, element_size));
  }
  return after_key(header, "fortran_order").starts_with("True") ? to_c_order(data, shape, element_size) : data;
}

std::string encode_npy(std::span<const std::byte> data, isa::Type type) {
  const size_t element_size = isa::bytes_of(type);
  const char letter = letter_of(type) != 0 ? letter_of(type) : element_size == 16 ? 'V' : 'u';
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},), }}", letter,
                                   element_size, data.size() / element_size);
  const size_t preamble = kMagic.size() + 4;
  header.resize(align_up(preamble + header.size() + 1, 64) - preamble - 1, ' ');
  header += '\n';
  return std::string(kMagic) + std::string{1, 0, static_cast<char>(header.size()), 0} + header +
         std::string(as_text(data));
}

}  // namespace ptxrun
