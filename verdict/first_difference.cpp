#include "verdict/first_difference.h"

#include <fmt/format.h>

#include <array>

#include "launch/values.h"

namespace ptxrun {

using Kind = FirstDifference::Kind;

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"value", "path", "hidden", "no register", "unknown"};
  return kNames[static_cast<size_t>(kind)];
}

std::string to_string(const FirstDifference& difference) {
  const auto& [kind, note, file, line, instruction, block, thread, execution, reg, type, expected, actual] = difference;
  if (kind == Kind::kHidden) return "  first difference: watching hides the bug\n";
  if (kind == Kind::kNoRegister) return "  first difference: in no register, so in a store or an address\n";
  if (kind == Kind::kUnknown) return fmt::format("  first difference: unknown, since {}\n", note);
  const std::string what = kind == Kind::kPath
                               ? "the GPU goes another way"
                               : fmt::format("{}: interpreter {}, GPU {}", reg, describe_value(type, expected),
                                             describe_value(type, actual));
  return fmt::format("  first difference: {}:{}: {}\n    block ({},{},{}), thread ({},{},{}){}: {}\n{}", file, line,
                     instruction, block.x, block.y, block.z, thread.x, thread.y, thread.z,
                     execution > 1 ? fmt::format(", execution {}", execution) : "", what,
                     note.empty() ? "" : "    " + note + '\n');
}

}  // namespace ptxrun
