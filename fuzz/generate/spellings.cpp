#include "fuzz/generate/spellings.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "fuzz/generate/numbers.h"

namespace ptxrun::fuzz {

std::string integer_spelling(Random& random, uint64_t bits, uint32_t width) {
  if (width < 64) {
    const auto extended = static_cast<uint64_t>(sign_extend(bits, width));
    bits = random.pick({bits, extended, extended, bits | random.bits() << width});
  }
  const bool is_negated = bits >> 63 != 0 && random.percent(60);
  const char* const form = random.pick({"{}{}{}", "{}{}{}", "{}{:#x}{}", "{}{:#X}{}", "{}{:#o}{}", "{}{:#b}{}"});
  return fmt::format(fmt::runtime(form), is_negated ? "-" : "", is_negated ? -bits : bits, random.pick({"", "", "U"}));
}

std::string integer_expression(Random& random, uint32_t depth) {
  if (depth == 0) {
    const uint64_t leaf = random.pick<uint64_t>({0, 1, 2, 7, ~uint64_t{2}, uint64_t{1} << 63, random.bits()});
    return random.percent(5) ? "WARP_SZ" : '(' + integer_spelling(random, leaf, 64) + ')';
  }
  const std::string left = integer_expression(random, depth - 1);
  const uint32_t kind = random.below(10);
  if (kind < 2) return fmt::format("({}{})", random.pick({"-", "+", "~", "!", "(.s64)", "(.u64)"}), left);
  if (kind < 4)
    return fmt::format("({} {})", left, random.pick({"/ 3", "/ -3", "/ 7U", "% 5", "% -2", "<< 33", ">> 1", ">> 63U"}));
  const std::string right = integer_expression(random, depth - 1);
  if (kind < 5) return fmt::format("({} ? {} : {})", integer_expression(random, depth - 1), left, right);
  const char* const operation =
      random.pick({"+", "-", "*", "&", "|", "^", "&&", "||", "==", "!=", "<", ">", "<=", ">="});
  return fmt::format("({} {} {})", left, operation, right);
}

std::string float_spelling(Random& random, Type type, uint64_t bits) {
  const double value =
      type == Type::kF32 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
  if (std::isnan(value)) return literal(type, bits);
  // ptxas refuses a decimal number that is subnormal as a double.
  if ((value != 0 && !std::isnormal(value)) || random.percent(30))
    return literal(Type::kF64, std::bit_cast<uint64_t>(value));
  return fmt::format(fmt::runtime(random.pick({"{:.17e}", "{:.17E}", "{:#}", "({:.17e} * 1.0)", "-(-({:.17e}))"})),
                     value);
}

}  // namespace ptxrun::fuzz
