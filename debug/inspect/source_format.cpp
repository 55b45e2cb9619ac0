#include "debug/inspect/source_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "interp/machine/image.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

/// References can lead in a circle.
constexpr uint32_t kDeepestReference = 4;

bool is_character(const ValueType& type) { return type.is_scalar() && underlying(type)->is_character; }

/// With as many digits as tell any two values of the type apart.
std::string real_text(const Value& value) {
  const Type type = value.type.scalar;
  const int digits = type == Type::kF64 ? 17 : type == Type::kF32 ? 9 : type == Type::kF16 ? 5 : 4;
  return fmt::format("{:.{}g}", to_double(type, value.bits), digits);
}

std::string enumerator_text(const Value& value) {
  const std::vector<dwarf::SourceType::Enumerator>& all = underlying(value.type)->enumerators;
  const auto bits_of = [&](const auto& each) {
    return static_cast<uint64_t>(scalar(value.type.scalar, each.value).bits);
  };
  auto rest = static_cast<uint64_t>(value.bits);
  if (const auto found = std::ranges::find(all, rest, bits_of); found != all.end()) return found->name;
  const bool are_flags = std::ranges::all_of(all, [&](const auto& each) { return std::popcount(bits_of(each)) <= 1; });
  std::string flags;
  for (const auto& each : all) {
    if (!are_flags || (rest & bits_of(each)) == 0) continue;
    flags += (flags.empty() ? "" : " | ") + each.name;
    rest &= ~bits_of(each);
  }
  if (flags.empty()) return fmt::format("{}", integer_of(value));
  return fmt::format("({}{})", flags, rest != 0 ? fmt::format(" | unknown: {:#x}", rest) : "");
}

class SourceFormatter {
 public:
  SourceFormatter(const ThreadView& view, const Format& how, bool is_brief)
      : view_(view), how_(how), is_brief_(is_brief), budget_(how.count.value_or(kMaxElements)) {}

  std::string text(const Value& value) {
    if (value.is_lost) return std::string(kOptimizedOut);
    if (value.type.is_array()) return array(value);
    if (value.type.is_record()) return record(value);
    if (is_reference(value.type)) return reference(value);
    if (!has_letter()) return value.type.is_pointer() ? pointer(value) : number(value);
    if (how_.letter == 'f' && !holds_real(value)) return fmt::format("{}", integer_of(value));
    if (how_.letter == 'f') return real_text(value);
    const ValueType plain = {value.type.is_pointer() ? Type::kU64 : value.type.scalar};
    return format_briefly(view_, {plain, value.bits}, how_);
  }

 private:
  bool has_letter() const { return how_.letter != 0 && how_.letter != 's'; }

  /// One bad pointer does not hide the rest of a value.
  std::string or_error(const auto& make) {
    try {
      return make();
    } catch (const BadInput& error) {
      return fmt::format("<error: {}>", error.what());
    }
  }

  static std::string number(const Value& value) {
    const dwarf::SourceType& type = *underlying(value.type);
    if (holds_real(value)) return real_text(value);
    if (type.kind == dwarf::SourceType::Kind::kEnum) return enumerator_text(value);
    if (type.kind == dwarf::SourceType::Kind::kBool && value.bits <= 1) return value.bits != 0 ? "true" : "false";
    if (type.kind == dwarf::SourceType::Kind::kUnsigned && type.size == sizeof(Uint128))
      return fmt::format("{}", value.bits);
    const std::string digits = fmt::format("{}", integer_of(value));
    return type.is_character ? fmt::format("{} '{}'", digits, escaped(static_cast<uint8_t>(value.bits), '\'')) : digits;
  }

  std::string pointer(const Value& value) const {
    const MemoryRange range = range_at(value, view_.thread);
    std::string text = fmt::format("{:#x}", range.address);
    if (is_brief_ || range.address == 0) return text;
    const ValueType target = value.type.element();
    const std::optional<Located> located = locate_rest(view_, range);
    if (const auto symbol = located && located->range.space != Space::kLocal ? symbolize(view_, range) : std::nullopt) {
      // The compiler's own variables, such as those for string literals, would say nothing.
      if (!contains(symbol->name, "$") && !symbol->name.starts_with('.') && located->range.space != Space::kParam) {
        const std::string name = variable_name(symbol->name);
        text += ' ' + SymbolicAddress{name, symbol->offset}.text();
      }
    }
    size_t length = 0;
    if (located && is_character(target)) return text + ' ' + format_string(located->bytes, length);
    if (target.declared == nullptr || underlying(target)->kind != dwarf::SourceType::Kind::kFunction) return text;
    for (const ir::Function* function : view_.symbols->program->address_taken()) {
      if (view_.grid->config.kernel.image->address_of(*function) == range.address)
        return fmt::format("{} <{}>", text, display_signature(function->name));
    }
    return text;
  }

  std::string reference(const Value& value) {
    std::string address = fmt::format("@{:#x}", value.bits);
    if (references_ == kDeepestReference || !locate_rest(view_, range_at(value, view_.thread))) return address;
    ++references_;
    const std::string referent = or_error([&] { return text(pointee_of(view_, value)); });
    --references_;
    return is_brief_ ? referent : fmt::format("{}: {}", address, referent);
  }

  std::string record(const Value& value) {
    const dwarf::SourceType& type = *underlying(value.type);
    if (type.size == 0) return "<incomplete type>";
    if (value.lvalue) locate(view_, std::get<MemoryRange>(*value.lvalue));
    std::string list;
    for (const dwarf::SourceType::Member& member : type.members) {
      const std::string label = member.is_base        ? fmt::format("<{}> = ", dwarf::declaration_of(*member.type))
                                : member.name.empty() ? ""
                                                      : member.name + " = ";
      list += (list.empty() ? "" : ", ") + label + or_error([&] { return text(member_at(view_, value, member)); });
    }
    if (std::ranges::all_of(type.members, &dwarf::SourceType::Member::is_base))
      list += list.empty() ? "<No data fields>" : ", <No data fields>";
    return '{' + list + '}';
  }

  /// The end of the run of equal elements that begins at `first`.
  uint64_t end_of_run(const Value& value, uint64_t first, uint64_t length) const {
    const uint64_t size = value.type.element().size();
    const auto end_in = [&](const auto& bytes) {
      uint64_t end = first + 1;
      const auto at = [&](uint64_t index) { return bytes.begin() + static_cast<ptrdiff_t>(index * size); };
      while (end < length && std::equal(at(first), at(first + 1), at(end))) ++end;
      return end;
    };
    return value.lvalue ? end_in(locate(view_, std::get<MemoryRange>(*value.lvalue)).bytes) : end_in(value.held);
  }

  std::string array(const Value& value) {
    const uint64_t length = *value.type.length;
    const ValueType element = value.type.element();
    if (value.type.size() == 0) return value.lvalue ? pointer(decayed(value)) : "{}";
    if (is_character(element) && !has_letter() && std::ranges::count(value.held, std::optional<std::byte>()) == 0)
      return characters(value);
    std::string list;
    for (uint64_t i = 0; i < length;) {
      if (budget_ == 0) return '{' + list + "...}";
      const uint64_t end = how_.count ? i + 1 : end_of_run(value, i, length);
      const uint64_t before = budget_;
      list += (i == 0 ? "" : ", ") + text(element_of(view_, value, i));
      const bool repeats = end - i > kMinRepeats;
      if (repeats) list += fmt::format(" <repeats {} times>", end - i);
      if (budget_ == before) budget_ -= std::min(budget_, repeats ? kMinRepeats : 1);
      i = repeats ? end : i + 1;
    }
    return '{' + list + '}';
  }

  /// As in `"ab", '\000' <repeats 13 times>`. A final zero byte is left out.
  std::string characters(const Value& value) const {
    const auto at = [&](uint64_t index) { return static_cast<uint8_t>(element_of(view_, value, index).bits); };
    const uint64_t length = *value.type.length - (at(*value.type.length - 1) == 0 ? 1 : 0);
    std::string text;
    bool is_open = false;
    uint64_t i = 0;
    for (uint64_t shown = 0; i < length && shown < how_.count.value_or(kMaxElements);) {
      const uint64_t end = end_of_run(value, i, length);
      const bool repeats = end - i > kMinRepeats;
      if (is_open && repeats) text += '"';
      if (!is_open || repeats) text += fmt::format("{}{}", text.empty() ? "" : ", ", repeats ? "" : "\"");
      text += repeats ? fmt::format("'{}' <repeats {} times>", escaped(at(i), '\''), end - i) : escaped(at(i), '"');
      is_open = !repeats;
      shown += repeats ? kMinRepeats : 1;
      i = repeats ? end : i + 1;
    }
    return (text.empty() ? "\"\"" : text) + (is_open ? "\"" : "") + (i < length ? "..." : "");
  }

  const ThreadView& view_;
  const Format& how_;
  bool is_brief_;
  uint64_t budget_;  ///< How many more elements may be shown, over all the arrays in the value.
  uint32_t references_ = 0;
};

}  // namespace

std::string format_source(const ThreadView& view, const Value& value, const Format& how, Detail detail) {
  std::string text = SourceFormatter(view, how, detail == Detail::kBrief).text(value);
  const bool is_address = value.type.is_pointer() && !value.is_lost && (how.letter == 0 || is_reference(value.type));
  if (detail != Detail::kFull || !is_address) return text;
  const ValueType target = value.type.element();
  const bool is_string = target.is_scalar() && underlying(target)->name == "char" && !is_reference(value.type);
  return is_string ? text : fmt::format("({}) {}", value.type.name(), text);
}

}  // namespace ptxrun::debug
