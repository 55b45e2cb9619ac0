#include "debug/inspect/format.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/source_format.h"
#include "debug/inspect/tensor_memory.h"
#include "interp/launch/values.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

Format take_format(std::string_view& arguments, bool is_for_print) {
  Format format;
  arguments = trim(arguments);
  if (!arguments.starts_with('/')) return format;
  const std::string_view written = arguments.substr(0, arguments.find_first_of(" \t%$&*([{"));
  arguments = trim(arguments.substr(written.size()));

  std::string_view letters = written.substr(1);
  if (const std::string_view digits = letters.substr(0, letters.find_first_not_of("0123456789")); !digits.empty()) {
    format.count = parse_number<uint32_t>(digits);
    if (format.count.value_or(0) == 0) throw BadInput(fmt::format("'{}' is not a count", digits));
    letters.remove_prefix(digits.size());
  }
  for (size_t start = 0; start < letters.size() && !format.type; ++start) {
    format.type = isa::type_named(letters.substr(start));
    if (format.type) letters = letters.substr(0, start);
  }
  constexpr std::string_view kUnits = "bhwg";
  for (const char letter : letters) {
    if (contains("xduotfcazs", {&letter, 1})) {
      format.letter = letter;
    } else if (is_for_print && (letter == 'w' || letter == 'm')) {
      format.layout = letter == 'w' ? Format::Layout::kWarp : Format::Layout::kMatrix;
    } else if (!is_for_print && contains(kUnits, {&letter, 1})) {
      format.unit = 1U << kUnits.find(letter);
    } else if (letter == 'i') {
      throw BadInput("instructions are not in memory here; 'list' shows them");
    } else if (letter != '.' && letter != '/') {
      throw BadInput(
          fmt::format("'{}' is not a format: it takes a count, a letter of xduotfcazs, {}, and a type such as f16",
                      written, is_for_print ? "w for the warp or m for a matrix" : "a size of bhwg"));
    }
  }
  return format;
}

Int128 signed_value(Uint128 bits, uint32_t width) {
  return static_cast<Int128>(bits << (128 - width)) >> (128 - width);
}

std::string format_real(Type type, Uint128 bits) {
  const bool is_plain = type == Type::kF32 || type == Type::kF64;
  return is_plain ? format_value(type, bits) : format_value(Type::kF32, from_double(Type::kF32, to_double(type, bits)));
}

class Formatter {
 public:
  Formatter(const ThreadView& view, const Format& how, bool remarks) : view_(view), how_(how), remarks_(remarks) {}

  std::string whole(const Value& value) const {
    if (how_.type) return text(reinterpret(view_, value, *how_.type), true);
    if (how_.letter == 's' && (value.type.is_array() || value.type.is_pointer())) return string_at(decayed(value));
    // Compilers declare arrays as bytes, whatever they hold.
    if (how_.letter == 'f' && value.type.is_array() && value.type.element().size() == 1)
      return text(reinterpret(view_, value, Type::kF32), true);
    return text(value, true);
  }

 private:
  std::string text(const Value& value, bool is_alone) const {
    if (value.type.source != nullptr)
      return format_source(view_, value, how_, remarks_ ? Detail::kListed : Detail::kBrief);
    const bool wants_bits = how_.letter != 0 && contains("xzot", {&how_.letter, 1});
    if (value.type.is_array() || !value.parts.empty() || (length_of(value) != 0 && !wants_bits)) return elements(value);
    if (!value.type.is_pointer()) return number(value, is_alone && remarks_);
    if (how_.letter != 0 && how_.letter != 'a') return number(scalar(Type::kU64, integer_of(value)), false);
    return is_alone && remarks_ ? fmt::format("({}) {}", value.type.name(), address(value))
                                : fmt::format("{:#x}", integer_of(value));
  }

  std::string elements(const Value& value) const {
    const uint64_t length = length_of(value);
    std::span<std::byte> bytes;
    if (value.type.is_array() && length != 0) bytes = locate(view_, std::get<MemoryRange>(*value.lvalue)).bytes;
    const uint64_t size = value.type.element().size();
    std::string list;
    for (uint64_t i = 0, shown = 0; i < length; ++shown) {
      if (shown == how_.count.value_or(kMaxElements)) return fmt::format("{{{}...}}", list);
      uint64_t end = i + 1;
      while (!bytes.empty() && !how_.count && end < length &&
             std::memcmp(&bytes[i * size], &bytes[end * size], size) == 0)
        ++end;
      list += (i == 0 ? "" : ", ") + text(element_of(view_, value, i), false);
      const bool repeats = end - i >= kMinRepeats;
      if (repeats) list += fmt::format(" <repeats {} times>", end - i);
      i = repeats ? end : i + 1;
    }
    return fmt::format("{{{}}}", list);
  }

  std::string number(const Value& value, bool remarks) const {
    const Type type = value.type.scalar;
    const uint32_t width = isa::bits_of(type);
    const Uint128 bits = value.bits;
    switch (how_.letter) {
      case 'x': return fmt::format("{:#x}", bits);
      case 'z': return format_bits(type, bits);
      case 'o': return fmt::format("{:#o}", bits);
      case 't': return fmt::format("{:b}", bits);
      case 'u': return fmt::format("{}", bits);
      case 'd': return fmt::format("{}", signed_value(bits, std::max(width, 2U)));
      case 'c': return fmt::format("{} '{}'", static_cast<int8_t>(bits), escaped(static_cast<uint8_t>(bits), '\''));
      case 'a': return address(value);
      case 'f': return as_real(value);
      default: break;
    }
    if (is_real(type)) {
      const bool is_guess = remarks && value.origin == Value::Origin::kInferred;
      return format_real(type, bits) + (is_guess ? fmt::format(" ({})", format_bits(type, bits)) : "");
    }
    if (width > 64 || (how_.type && isa::is_bits(type))) return format_bits(type, bits);
    const bool may_point = width == 64 && !how_.type && bits >> 32 != 0;
    if (may_point && locate_rest(view_, {Space::kGeneric, static_cast<uint64_t>(bits), 0, view_.thread}))
      return remarks ? address(scalar(type, bits)) : fmt::format("{:#x}", bits);
    return fmt::format("{}", integer_of(value));
  }

  /// What is stored is read as a float of its width. A computed number keeps its value, as in gdb.
  static std::string as_real(const Value& value) {
    const Type type = value.type.scalar;
    if (is_real(type)) return format_real(type, value.bits);
    const uint32_t width = isa::bits_of(type);
    const bool is_stored = value.lvalue || isa::is_bits(type) || value.origin == Value::Origin::kHexadecimal ||
                           value.origin == Value::Origin::kInferred;
    if (!is_stored || width < 16 || width > 64) return fmt::format("{}", integer_of(value));
    return format_real(float_with(width), value.bits);
  }

  std::string address(const Value& value) const {
    if (value.type.space == Space::kTensor)
      return fmt::format("{:#x} <{}>", integer_of(value),
                         TensorPlace::at(range_at(value, view_.thread).address).name());
    const auto symbol = symbolize(view_, {value.type.space, static_cast<uint64_t>(value.bits), 0, view_.thread});
    return fmt::format("{:#x}{}", value.bits, symbol ? ' ' + symbol->text() : "");
  }

  std::string string_at(const Value& pointer) const {
    const MemoryRange first =
        locate(view_, {pointer.type.space, static_cast<uint64_t>(pointer.bits), 1, view_.thread}).range;
    size_t length = 0;
    return format_string(locate_rest(view_, first)->bytes, length);
  }

  const ThreadView& view_;
  const Format& how_;
  bool remarks_;
};

}  // namespace

Format take_print_format(std::string_view& arguments) { return take_format(arguments, true); }
Format take_examine_format(std::string_view& arguments) { return take_format(arguments, false); }

std::string format(const ThreadView& view, const Value& value, const Format& how, Detail detail) {
  if (value.type.source != nullptr && !how.type) return format_source(view, value, how, detail);
  return Formatter(view, how, detail != Detail::kBrief).whole(value);
}

std::string format_briefly(const ThreadView& view, const Value& value, const Format& how) {
  return format(view, value, how, Detail::kBrief);
}

std::string escaped(uint8_t c, char quote) {
  if (c >= '\a' && c <= '\r') return fmt::format("\\{}", "abtnvfr"[c - '\a']);
  if (c < ' ' || c > '~') return fmt::format("\\{:03o}", c);
  return fmt::format("{}{}", c == '\\' || c == static_cast<uint8_t>(quote) ? "\\" : "", static_cast<char>(c));
}

std::string format_string(std::span<const std::byte> bytes, size_t& length) {
  std::string text = "\"";
  for (length = 0; length < std::min<size_t>(bytes.size(), kMaxElements);) {
    const auto c = static_cast<uint8_t>(bytes[length++]);
    if (c == 0) return text + '"';
    text += escaped(c, '"');
  }
  return text + (length < bytes.size() ? "\"..." : "\"");
}

}  // namespace ptxrun::debug
