// Prints lowered code.
#include "interp/machine/code.h"

#include <fmt/format.h>

#include "support/text.h"

namespace ptxrun::machine {
namespace {

/// The bank's letter and the offset in it, then the cell's bits or `pred`.
std::string text_of(const Slot& slot) {
  return fmt::format("{}{}{}.{}", slot.inverted ? "!" : "", "rmcu"[static_cast<size_t>(slot.bank)], slot.offset,
                     slot.is_predicate() ? "pred" : std::to_string(8 * slot.cell_size));
}

/// From the compiler's "... [with auto Function = ptxrun::numerics::add<int>]" to "add<int>".
std::string function_in(std::string_view signature) {
  std::string name;
  for (const char letter : signature.substr(signature.find(" = ") + 3)) {
    name += letter;
    if (name.ends_with("::")) name.erase(name.find_last_of("< &") + 1);
  }
  std::erase(name, '&');
  return name.substr(0, name.size() - 1);
}

}  // namespace

std::string Op::text() const {
  std::string text = (guard ? "@" + text_of(*guard) + " " : "") + function_in(signature_);
  for (const Slot& slot : slots) text += (&slot == slots.data() ? " " : ", ") + text_of(slot);
  const std::string parameters = parameters_ != nullptr ? parameters_->text() : "";
  return parameters.empty() ? text : fmt::format("{} {{{}}}", text, parameters);
}

std::string Code::text() const {
  std::string text = fmt::format("{}:\n", function->name);
  const ir::Instruction* last = nullptr;
  for (const Op& op : ops) {
    if (op.instruction != nullptr && op.instruction != last)
      text += fmt::format("  // {}\n", single_spaced(op.instruction->text));
    last = op.instruction;
    text += fmt::format("{:4} {}\n", &op - ops.data(), op.text());
  }
  return text;
}

}  // namespace ptxrun::machine
