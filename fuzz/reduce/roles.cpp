#include "fuzz/reduce/roles.h"

#include <algorithm>
#include <utility>

#include "fuzz/reduce/traits.h"
#include "interp/isa/special_registers.h"
#include "support/text.h"

namespace ptxrun::reduce {
namespace {

bool is_address(const Flow& flow, const Access& read) {
  return read.operand != nullptr && read.operand->is_address() && flow.cell(read.cell).reg != nullptr;
}

bool is_constant(const Operand& operand, std::string_view text) {
  return operand.terms[0].is_constant() && operand.terms[0].constant == text;
}

bool could_compute_address(const Statement& statement) {
  return !statement.guard && is_one_of(statement.opcode(), {"mov", "cvt", "cvta", "add", "mul", "mad", "shl"}) &&
         std::all_of(statement.words.begin() + 1, statement.words.end(), [](const std::string& word) {
           return is_one_of(word, {"to", "global", "lo", "wide", "b32", "u32", "s32", "b64", "u64", "s64"});
         });
}

/// The writers of the reads that `picks` chooses.
template <class Pick>
std::vector<uint32_t> writers_of(const Flow& flow, const Pick& picks) {
  std::vector<uint32_t> writers;
  for (uint32_t i = 0; i <= flow.end(); ++i) {
    for (const Access& read : flow[i].reads) {
      if (picks(i, read)) writers.insert(writers.end(), read.writers.begin(), read.writers.end());
    }
  }
  std::erase(writers, flow.end());
  return writers;
}

/// A predicate is loaded as `setp.ne.u32 p, word, 0` and stored as `selp.u32 word, 1, 0, p`.
void add_predicate_conversions(const Flow& flow, std::vector<bool>& plain) {
  const std::vector<Statement>& body = flow.function().body;
  const std::vector<bool> accesses = plain;
  const auto is_plain = [&](uint32_t index) { return accesses[index]; };
  const std::vector<uint32_t> computed_with = writers_of(flow, [&](uint32_t i, const Access&) { return !is_plain(i); });
  for (uint32_t i = 0; i < flow.end(); ++i) {
    const Statement& statement = body[i];
    if (statement.guard || flow[i].reads.size() != 1 || flow[i].writes.size() != 1) continue;
    if (statement.mnemonic() == "setp.ne.u32" && is_constant(statement.operands[2], "0")) {
      plain[i] = std::ranges::all_of(flow[i].reads[0].writers, is_plain);
    } else if (statement.mnemonic() == "selp.u32" && is_constant(statement.operands[1], "1") &&
               is_constant(statement.operands[2], "0")) {
      plain[i] = !flow.used_results(i).empty() && std::ranges::count(computed_with, i) == 0;
    }
  }
}

bool needs_convergence(const Draft& draft) {
  return std::ranges::any_of(draft.functions(), [](const Function* function) {
    return std::ranges::any_of(function->body, [](const Statement& statement) {
      return threads_needed(statement) > 1 || is_one_of(statement.opcode(), {"bar", "barrier", "activemask"}) ||
             (statement.has("uni") && statement.guard);
    });
  });
}

std::vector<bool> find_delicate(const Draft& draft, const Flow& flow) {
  const std::vector<Statement>& body = flow.function().body;
  const bool keeps_paths = needs_convergence(draft);
  const auto is_delicate = [&](uint32_t i, const Access& read) {
    if (i == flow.end()) return false;
    if (read.operand == nullptr) {
      return keeps_paths && read.term != nullptr &&
             (transfers_control(body[i]) || has_effect(body[i]) || threads_needed(body[i]) > 1);
    }
    // The interpreter checks addresses.
    return !read.operand->is_address() && is_restricted(body[i], *read.operand);
  };
  std::vector<bool> delicate(flow.end() + 1);
  flow.add_slice(writers_of(flow, is_delicate), delicate);
  return delicate;
}

bool names_symbol(const Function& function, const Statement& statement) {
  return statement.opcode() != "call" && std::ranges::any_of(statement.operands, [&](const Operand& operand) {
           const Term& term = operand.terms[0];
           return operand.is_source() && !term.is_constant() && function.register_named(term.name) == nullptr &&
                  isa::special_register_named(term.name) == nullptr;
         });
}

bool loads_pointer_argument(const Draft& draft, const Function& function, const Statement& load) {
  const Declaration* parameter = function.parameter_named(load.operands[1].terms[0].name);
  if (parameter == nullptr || &function != &draft.kernel()) return false;
  const Argument& argument = draft.launch.arguments[static_cast<size_t>(parameter - function.inputs.data())];
  const uint64_t offset = parse_number<uint64_t>(load.operands[1].terms[0].constant).value_or(0);
  const uint64_t end = offset + isa::bytes_of(load.operands[0].type) * load.operands[0].terms.size();
  return !argument.objects.empty() || std::ranges::any_of(argument.pointers, [&](const Argument::Pointer& pointer) {
    return pointer.offset < end && offset < pointer.offset + sizeof(uint64_t);
  });
}

std::vector<bool> find_opaque(const Draft& draft, const Flow& flow) {
  const Function& function = flow.function();
  const auto comes_from_afar = [&](uint32_t i) { return is_one_of(function.body[i].opcode(), {"ld", "ldu", "call"}); };
  std::vector<bool> addresses(flow.end() + 1);
  flow.add_slice(writers_of(flow, [&](uint32_t, const Access& read) { return is_address(flow, read); }), addresses,
                 [&](uint32_t i, const Access&) { return !comes_from_afar(i); });

  std::vector<bool> opaque(addresses.size());
  const auto is_opaque = [&](uint32_t i) {
    const Statement& statement = function.body[i];
    if (flow[i].writes.empty() || statement.operands[0].type == Type::kPred) return false;
    if (has_opaque_result(statement) || names_symbol(function, statement)) return true;
    if (comes_from_afar(i) && addresses[i] && isa::bits_of(statement.operands[0].type) == 64) return true;
    if (statement.opcode() == "ld" && loads_pointer_argument(draft, function, statement)) return true;
    return std::ranges::any_of(flow[i].reads, [&](const Access& read) {
      // Data does not depend on the address, descriptor or policy that it is read through.
      const Cell& cell = flow.cell(read.cell);
      if (cell.reg != nullptr && read.operand != nullptr && is_restricted(statement, *read.operand)) return false;
      return std::ranges::any_of(read.writers, [&](uint32_t writer) {
        return writer == flow.end() ? cell.reg != nullptr && isa::bits_of(cell.reg->type) == 64 && addresses[i]
                                    : bool{opaque[writer]};
      });
    });
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (uint32_t i = 0; i < flow.end(); ++i) {
      if (!opaque[i] && is_opaque(i)) opaque[i] = changed = true;
    }
  }
  return opaque;
}

}  // namespace

bool is_plain_access(const Function& function, const Statement& statement) {
  const bool is_load = statement.opcode() == "ld";
  if ((!is_load && statement.opcode() != "st") || statement.guard) return false;
  const size_t vector_words = statement.has("v2") || statement.has("v4") ? 1 : 0;
  if (statement.words.size() != 3 + vector_words) return false;

  const Operand& data = statement.operands[is_load ? 0 : 1];
  const bool converts = std::ranges::any_of(data.terms, [&](const Term& term) {
    const Register* reg = function.register_named(term.name);
    return reg != nullptr && isa::bits_of(reg->type) != isa::bits_of(data.type);
  });
  if (converts) return false;
  const std::string& base = statement.operands[is_load ? 1 : 0].terms[0].name;
  if (statement.has("global")) return function.register_named(base) != nullptr;
  return is_load && function.is_kernel && function.parameter_named(base) != nullptr;
}

std::vector<bool> find_essential(const Flow& flow) {
  const std::vector<Statement>& body = flow.function().body;
  std::vector<bool> plain(flow.end() + 1);
  for (uint32_t i = 0; i < flow.end(); ++i) plain[i] = is_plain_access(flow.function(), body[i]);
  const auto is_plain_address = [&](uint32_t i, const Access& read) { return plain[i] && is_address(flow, read); };
  std::vector<bool> addresses(plain.size());
  flow.add_slice(writers_of(flow, is_plain_address), addresses);

  std::vector<uint32_t> starts = {flow.end()};
  for (uint32_t i = 0; i < flow.end(); ++i) {
    if (body[i].is_instruction() && !(addresses[i] && could_compute_address(body[i]))) starts.push_back(i);
  }
  std::vector<bool> essential(plain.size());
  flow.add_slice(starts, essential, [&](uint32_t i, const Access& read) { return !is_plain_address(i, read); });
  add_predicate_conversions(flow, plain);
  for (uint32_t i = 0; i < flow.end(); ++i) {
    if (plain[i] || (body[i].opcode() == "ret" && !body[i].guard)) essential[i] = false;
  }
  essential.back() = false;
  return essential;
}

Roles find_roles(const Draft& draft, const Flow& flow) {
  return {find_essential(flow), find_delicate(draft, flow), find_opaque(draft, flow)};
}

std::string shape_of(const Draft& draft, const Function& function, Statement instruction) {
  if (instruction.opcode() == "bra") instruction.operands.clear();
  if (instruction.opcode() == "brx") instruction.operands.pop_back();
  if (!instruction.call_targets.empty()) instruction.call_targets = "x";
  for (Operand& operand : instruction.operands) {
    for (auto* terms : {&operand.terms, &operand.extra}) {
      for (Term& term : *terms) {
        // An offset in an address only says which slot.
        if (!term.constant.empty()) term.constant = operand.is_address() && !term.is_constant() ? "" : "#";
      }
    }
  }
  for_each_name(instruction, [&](std::string& name) {
    if (const Register* reg = function.register_named(name)) {
      name = reg->components > 1 ? "v" : reg->type == Type::kPred ? "p" : "r";
    } else if (name != "_" && isa::special_register_named(name) == nullptr) {
      name = draft.definition(name, function) != nullptr ? "f" : "x";
    }
  });
  return to_string(instruction);
}

}  // namespace ptxrun::reduce
