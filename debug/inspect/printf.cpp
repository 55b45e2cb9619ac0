#include "debug/inspect/printf.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/expression.h"
#include "debug/inspect/format.h"
#include "debug/inspect/memory.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

/// Takes ", EXPRESSION" off the front of `text`.
Value take_value(const ThreadView& view, std::string_view& text) {
  if (!text.starts_with(',')) throw BadInput("the format needs more values");
  size_t end = 1;
  for (int depth = 0; end < text.size() && (depth > 0 || text[end] != ','); ++end)
    depth += contains("([{", text.substr(end, 1)) ? 1 : contains(")]}", text.substr(end, 1)) ? -1 : 0;
  const Expression expression(text.substr(1, end - 1));
  text.remove_prefix(end);
  return expression.evaluate(view);
}

/// `flags` has the width and the precision too. The value's own type says how long it is.
std::string converted(const ThreadView& view, const Value& given, std::string_view flags, char letter) {
  const Value value = decayed(given);
  const auto written = [&](std::string_view length, auto number) {
    std::array<char, 512> text{};
    const int size =
        std::snprintf(text.data(), text.size(), fmt::format("%{}{}{}", flags, length, letter).c_str(), number);
    if (static_cast<size_t>(size) >= text.size()) throw BadInput(fmt::format("'%{}{}' is too wide", flags, letter));
    return std::string(text.data());
  };
  if (letter == 's') {
    MemoryRange first = range_at(value, view.thread);
    first.size = 1;
    const std::string_view rest = as_text(locate_rest(view, locate(view, first).range)->bytes);
    return written("", std::string(rest.substr(0, std::min(rest.find('\0'), kMaxElements))).c_str());
  }
  if (contains("aefgAEFG", {&letter, 1}))
    return written("", std::bit_cast<double>(static_cast<uint64_t>(convert(value, Type::kF64).bits)));
  const auto number = static_cast<long long>(integer_of(value));
  if (letter == 'p') return fmt::format("{:#x}", value.bits);
  if (letter == 'c') return written("", static_cast<int>(number));
  if (letter == 'd' || letter == 'i') return written("ll", number);
  return written("ll", static_cast<unsigned long long>(value.bits));
}

}  // namespace

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escaped = text[i] == '\\' && i + 1 < text.size();
    const char c = text[is_escaped ? ++i : i];
    plain += is_escaped && c == 'n' ? '\n' : is_escaped && c == 't' ? '\t' : c;
  }
  return plain;
}

std::string formatted(const ThreadView& view, std::string_view arguments) {
  const size_t close = arguments.rfind('"');
  if (!arguments.starts_with('"') || close == 0) throw BadInput("'printf' begins with a format in double quotes");
  const std::string pattern = unescaped(arguments.substr(1, close - 1));
  std::string_view values = trim(arguments.substr(close + 1));
  std::string text;
  for (std::string_view rest = pattern; !rest.empty();) {
    const size_t percent = std::min(rest.find('%'), rest.size());
    text += rest.substr(0, percent);
    if (percent == rest.size()) break;
    rest.remove_prefix(percent + 1);
    const std::string_view flags = rest.substr(0, rest.find_first_not_of("-+ #0123456789."));
    const size_t letter = rest.find_first_not_of("hlz", flags.size());
    if (letter == std::string_view::npos || !contains("%cdiopsuxXaefgAEFG", rest.substr(letter, 1)))
      throw BadInput("'printf' converts values with %d, %u, %x, %o, %c, %s, %p, %f, %e, %g or %a");
    text += rest[letter] == '%' ? "%" : converted(view, take_value(view, values), flags, rest[letter]);
    rest.remove_prefix(letter + 1);
  }
  if (!values.empty()) throw BadInput(fmt::format("the format has no place for '{}'", values));
  return text;
}

}  // namespace ptxrun::debug
