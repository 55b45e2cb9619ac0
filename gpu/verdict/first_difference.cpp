#include "gpu/verdict/first_difference.h"

#include <fmt/format.h>

#include <array>

#include "interp/launch/values.h"

namespace ptxrun {

using Differs = FirstDifference::Kind;

std::string_view name_of(Differs kind) {
  constexpr std::array<std::string_view, 5> kNames = {"value", "path", "hidden", "no register", "unknown"};
  return kNames[static_cast<size_t>(kind)];
}

std::string to_string(const FirstDifference& difference) {
  const auto& [kind, note, file, line, instruction, block, thread, execution, reg, type, expected, actual, frames] =
      difference;
  if (kind == Differs::kHidden) return "  first difference: watching hides the bug\n";
  if (kind == Differs::kNoRegister) return "  first difference: in no register, so in a store or an address\n";
  if (kind == Differs::kUnknown) return fmt::format("  first difference: unknown, since {}\n", note);
  const std::string what = kind == Differs::kPath
                               ? "the GPU goes another way"
                               : fmt::format("{}: interpreter {}, GPU {}", reg, describe_value(type, expected),
                                             describe_value(type, actual));
  // The instruction is the evidence, so it is shown even where the source is known.
  std::string source;
  if (const SourceFrame* const own = own_frame_among(frames)) {
    source = fmt::format("{}\n{}    instruction: ", own->short_place(), describe_calls(frames, "    "));
  }
  return fmt::format("  first difference: {}{}:{}: {}\n    block {}, thread {}{}: {}\n{}", source, file, line,
                     instruction, coordinates(block), coordinates(thread),
                     execution > 1 ? fmt::format(", execution {}", execution) : "", what,
                     note.empty() ? "" : "    " + note + '\n');
}

}  // namespace ptxrun
