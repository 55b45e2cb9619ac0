#include "fuzz/reduce/flow.h"

#include <algorithm>
#include <utility>

#include "fuzz/reduce/effects.h"

namespace ptxrun::reduce {

Flow::Flow(const Function& function)
    : function_(function), nodes_(function.body.size() + 1), last_search_(nodes_.size()) {
  for (const Statement& statement : function.body) {
    if (statement.kind == Statement::Kind::kDeclaration)
      declarations_[statement.declaration.name] = &statement.declaration;
  }
  link_statements();
  for (uint32_t i = 0; i < end(); ++i) find_accesses(i);
  for (const Declaration& result : function.results) add_accesses(nodes_.back().reads, {result.name}, {});
  for (Access& read : nodes_.back().reads) read.term = nullptr;
  for (uint32_t i = 0; i <= end(); ++i) {
    for (Access& read : nodes_[i].reads) find_writers(i, read);
  }
}

void Flow::link_statements() {
  std::map<std::string_view, uint32_t> labels;
  for (uint32_t i = 0; i < end(); ++i) {
    if (function_.body[i].kind == Statement::Kind::kLabel) labels[function_.body[i].declaration.name] = i;
  }
  for (uint32_t i = 0; i < end(); ++i) {
    const Statement& statement = function_.body[i];
    std::vector<uint32_t>& next = nodes_[i].successors;
    if (statement.is(Opcode::kBra)) {
      next.push_back(labels.at(statement.target()));
    } else if (statement.is(Opcode::kBrxIdx)) {
      for (const std::string& label : declarations_.at(statement.target())->mentions) next.push_back(labels.at(label));
    } else if (transfers_control(statement)) {
      next.push_back(end());
    }
    if (next.empty() || statement.guard) next.push_back(i + 1);
  }
  nodes_[0].is_reachable = true;
  for (std::vector<uint32_t> work = {0}; !work.empty();) {
    const uint32_t from = work.back();
    work.pop_back();
    for (const uint32_t to : nodes_[from].successors) {
      nodes_[to].predecessors.push_back(from);
      if (!std::exchange(nodes_[to].is_reachable, true)) work.push_back(to);
    }
  }
}

uint32_t Flow::location_for(Term term, const Register* reg) {
  const auto [found, is_new] = location_numbers_.try_emplace(term.name + "." + term.suffix, locations_.size());
  if (is_new) locations_.push_back({std::move(term), reg});
  return found->second;
}

void Flow::add_accesses(std::vector<Access>& to, const Term& term, Access access) {
  access.term = &term;
  const auto add = [&](Term name, const Register* reg) {
    to.emplace_back(access).location = location_for(std::move(name), reg);
  };
  if (const Register* index = function_.register_named(term.index)) add({term.index}, index);
  const Register* reg = function_.register_named(term.name);
  if (reg == nullptr) {
    const auto declared = declarations_.find(term.name);
    if (declared != declarations_.end() && declared->second->is_param()) add({term.name}, nullptr);
  } else if (reg->components == 1) {
    add({term.name}, reg);
  } else {
    for (size_t i = 0; i < reg->components; ++i) {
      if (term.suffix.empty() || component_named(term.suffix) == i)
        add({.name = term.name, .suffix = name_of_component(i)}, reg);
    }
  }
}

void Flow::find_accesses(uint32_t index) {
  const Statement& statement = function_.body[index];
  Node& node = nodes_[index];
  if (!node.is_reachable) return;
  const bool is_certain = !statement.guard;
  if (statement.guard) add_accesses(node.reads, *statement.guard, {});
  for (const Operand& operand : statement.operands) {
    const auto declared = declarations_.find(operand.terms[0].name);
    if (statement.is(Opcode::kSt) && operand.is_address() && declared != declarations_.end() &&
        declared->second->is_param()) {
      const uint64_t count = std::max(statement.mnemonic->count_of(*statement.data().form).value_or(0), 1U);
      const bool is_whole = count * isa::bytes_of(statement.data().type) >= declared->second->size;
      node.writes.push_back(
          {location_for({declared->second->name}, nullptr), &operand, &operand.terms[0], {}, is_certain && is_whole});
      continue;
    }
    for (const auto* terms : {&operand.terms, &operand.extra}) {
      for (const Term& term : *terms) {
        if (!operand.is_destination() || operand.form->has(isa::OperandForm::kRead))
          add_accesses(node.reads, term, {.operand = &operand});
        if (!operand.is_destination() || term.name == "_") continue;
        const size_t before = node.writes.size();
        add_accesses(node.writes, term, {.operand = &operand, .overwrites = is_certain});
        node.writes_outside |= node.writes.size() == before;
      }
    }
  }
  const auto carry = [&] { return location_for({"the carry"}, nullptr); };
  if (statement.has(Effect::kCarryIn)) node.reads.push_back({carry()});
  // An unknown instruction need not write the flag, so it must not hide the write before it.
  if (statement.has(Effect::kCarryOut) && !statement.has(Effect::kUnknown))
    node.writes.push_back({.location = carry(), .overwrites = is_certain});
  node.writes_outside |= stores_parameter(statement) && node.writes.empty();
}

// Searches backward, and stops at an earlier read of the same location, whose writers are known.
void Flow::find_writers(uint32_t index, Access& read) {
  std::vector<uint32_t> writers;
  std::vector<uint32_t> work;
  const auto go_before = [&](uint32_t node) {
    if (node == 0) writers.push_back(end());
    work.insert(work.end(), nodes_[node].predecessors.begin(), nodes_[node].predecessors.end());
  };
  for (go_before(index); !work.empty();) {
    const uint32_t at = work.back();
    work.pop_back();
    if (std::exchange(last_search_[at], &read) == &read) continue;
    const Node& node = nodes_[at];
    if (const auto write = std::ranges::find(node.writes, read.location, &Access::location);
        write != node.writes.end()) {
      writers.push_back(at);
      used_.emplace(at, read.location);
      if (write->overwrites) continue;
    }
    const auto earlier = std::ranges::find(node.reads, read.location, &Access::location);
    if (earlier == node.reads.end() || earlier->writers.empty()) {
      go_before(at);
    } else {
      writers.insert(writers.end(), earlier->writers.begin(), earlier->writers.end());
    }
  }
  std::ranges::sort(writers);
  writers.erase(std::unique(writers.begin(), writers.end()), writers.end());
  read.writers = std::move(writers);
}

void Flow::add_slice(std::vector<uint32_t> starts, std::vector<bool>& members,
                     const std::function<bool(uint32_t, const Access&)>& follows) const {
  while (!starts.empty()) {
    const uint32_t index = starts.back();
    starts.pop_back();
    if (members[index]) continue;
    members[index] = true;
    for (const Access& read : nodes_[index].reads) {
      if (follows && !follows(index, read)) continue;
      std::ranges::copy_if(read.writers, std::back_inserter(starts), [&](uint32_t each) { return each != end(); });
    }
  }
}

std::vector<uint32_t> Flow::used_results(uint32_t index) const {
  std::vector<uint32_t> locations;
  for (auto each = used_.lower_bound({index, 0}); each != used_.end() && each->first == index; ++each)
    locations.push_back(each->second);
  return locations;
}

Names Flow::uninitialized() const {
  Names names;
  for (const Node& node : nodes_) {
    for (const Access& read : node.reads) {
      const Term& term = locations_[read.location].term;
      const bool is_input = std::ranges::count(function_.inputs, term.name, &Declaration::name) != 0;
      if (read.writers.empty() || read.writers.back() != end() || is_input) continue;
      // Stores to parts of a .param never count as overwriting it.
      const bool is_stored_in_parts =
          read.term != nullptr && locations_[read.location].reg == nullptr && read.writers.size() > 1;
      if (!is_stored_in_parts) names.insert(term.name + "." + term.suffix);
    }
  }
  return names;
}

}  // namespace ptxrun::reduce
