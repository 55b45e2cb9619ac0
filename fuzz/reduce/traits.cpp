#include "fuzz/reduce/traits.h"

#include <algorithm>

#include "support/text.h"

namespace ptxrun::reduce {
namespace {

bool has_any(const Statement& statement, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(statement.words, [&](const std::string& word) { return is_one_of(word, words); });
}

bool has_destination(const Statement& statement) {
  return std::ranges::any_of(statement.operands, &Operand::is_destination);
}

}  // namespace

bool transfers_control(const Statement& statement) {
  return is_one_of(statement.opcode(), {"bra", "brx", "ret", "exit", "trap"});
}

bool is_conditional_transfer(const Statement& statement) {
  return transfers_control(statement) && (statement.guard || statement.opcode() == "brx");
}

bool has_effect(const Statement& statement) {
  const std::string_view opcode = statement.opcode();
  if (!statement.is_instruction() || is_one_of(opcode, {"bra", "brx", "ret"})) return false;
  // Such a load may be what a loop waits on.
  if (opcode == "ld") return has_any(statement, {"volatile", "relaxed", "acquire"});
  return !has_destination(statement) || synchronizes(statement) || is_one_of(opcode, {"call", "atom", "wgmma"});
}

bool is_output(const Statement& statement) {
  if (is_one_of(statement.opcode(), {"sust", "sured"})) return true;
  const bool stores = is_one_of(statement.opcode(), {"st", "red", "atom"}) || statement.has("store");
  return stores && std::ranges::none_of(statement.words, [](const std::string& word) {
           return word.starts_with("shared") || word.starts_with("param") || word == "local";
         });
}

bool synchronizes(const Statement& statement) {
  return has_any(statement, {"bar", "barrier", "membar", "fence", "mbarrier", "commit_group", "wait_group", "wait_all",
                             "cp_fenceproxy"});
}

bool is_asynchronous(const Statement& statement) {
  return has_any(statement, {"async", "mma_async"}) && !synchronizes(statement);
}

bool reads_carry(const Statement& statement) { return is_one_of(statement.opcode(), {"addc", "subc", "madc"}); }
bool writes_carry(const Statement& statement) { return statement.has("cc"); }

uint32_t threads_needed(const Statement& statement) {
  if (is_one_of(statement.opcode(), {"wgmma", "setmaxnreg"})) return 128;
  const bool is_collective = has_any(statement, {"shfl", "vote", "match", "redux", "elect", "wmma"}) ||
                             (statement.has("aligned") && statement.opcode() != "barrier");
  return is_collective ? 32 : 1;
}

bool is_restricted(const Statement& statement, const Operand& operand) {
  const std::string_view opcode = statement.opcode();
  const std::string_view name = operand.form->name;
  if (!operand.is_source()) return operand.is_address();
  if (operand.form->range || operand.form->has(isa::OperandForm::kConstant)) return true;
  if (is_one_of(name, {"members", "metadata", "policy", "stride", "base", "offset"})) return true;
  if (opcode == "shfl") return name != "a";
  if (opcode == "wgmma") return operand.type == Type::kB64;
  if (opcode == "call") return &operand == &statement.operands[statement.callee_index()];
  if (is_one_of(opcode, {"div", "rem"})) return isa::is_integer(operand.type);
  return is_one_of(opcode, {"brx", "cp", "mbarrier", "mapa", "getctarank", "alloca", "stackrestore", "tensormap",
                            "createpolicy", "nanosleep"});
}

bool has_opaque_result(const Statement& statement) {
  if (statement.opcode() == "mbarrier") return has_any(statement, {"arrive", "arrive_drop"});
  return is_one_of(statement.opcode(), {"cvta", "mapa", "alloca", "stacksave", "createpolicy"});
}

}  // namespace ptxrun::reduce
