// Passes over the instructions that compute values.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "fuzz/reduce/edits.h"
#include "fuzz/reduce/passes.h"
#include "fuzz/reduce/traits.h"
#include "support/text.h"

namespace ptxrun::reduce {
namespace {

using Ids = std::span<const uint32_t>;

bool is_essential(const Site& site) { return site.roles.essential[site.index]; }

/// Whether its results are in registers as soon as it has run.
bool gives_registers(const Site& site) {
  const auto is_register = [&](const Access& write) { return site.flow.cell(write.cell).reg != nullptr; };
  return std::ranges::any_of(site.flow[site.index].writes, is_register) && site.statement().opcode() != "wgmma";
}

/// Whether something else that sets the same registers could stand in for it.
bool is_replaceable(const Site& site) {
  const std::vector<uint32_t> used = site.flow.used_results(site.index);
  return gives_registers(site) && !synchronizes(site.statement()) && !used.empty() &&
         std::ranges::all_of(used, [&](uint32_t cell) { return site.flow.cell(cell).reg != nullptr; });
}

struct Division {
  uint32_t id = 0;
  bool is_replaceable = false;
};

/// The kernel's value, of those not tried, that is computed by the nearest to half of its essential instructions.
std::optional<Division> middle_value(const Draft& draft, const std::set<uint32_t>& tried) {
  const Flow flow(draft.kernel());
  const Roles roles = find_roles(draft, flow);
  const auto total = std::ranges::count(roles.essential, true);
  // Each instruction counts toward its first reader only, which keeps this linear.
  std::vector<ptrdiff_t> weights(flow.end());
  std::vector<bool> is_counted(flow.end());
  std::optional<Division> best;
  ptrdiff_t least_distance = PTRDIFF_MAX;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    weights[i] = roles.essential[i] ? 1 : 0;
    for (const Access& read : flow[i].reads) {
      for (const uint32_t writer : read.writers) {
        if (writer >= i || is_counted[writer]) continue;
        is_counted[writer] = true;
        weights[i] += weights[writer];
      }
    }
    const Site site{flow, roles, i, true};
    const ptrdiff_t distance = std::abs(2 * weights[i] - total);
    if (!is_essential(site) || roles.opaque[i] || !gives_registers(site) || tried.contains(site.statement().id))
      continue;
    if (distance < least_distance) best = {site.statement().id, is_replaceable(site)};
    least_distance = std::min(distance, least_distance);
  }
  return best;
}

/// One scalar source of an instruction.
struct Source {
  uint32_t id = 0;
  size_t operand = 0;
  size_t term = 0;
};

std::vector<Source> sources_where(const Draft& draft, const std::function<bool(const Site&, const Term&)>& wanted) {
  std::vector<Source> sources;
  for_each_site(draft, [&](const Site& site) {
    const Statement& statement = site.statement();
    if (!is_essential(site) || statement.opcode() == "wgmma") return;
    for (size_t i = 0; i < statement.operands.size(); ++i) {
      const Operand& operand = statement.operands[i];
      const bool is_free =
          operand.is_source() && !operand.form->has(isa::OperandForm::kConstant) &&
          (!is_restricted(statement, operand) || is_one_of(statement.opcode(), {"bfe", "bfi", "div", "rem"}));
      for (size_t j = 0; is_free && j < operand.terms.size(); ++j) {
        if (wanted(site, operand.terms[j])) sources.push_back({statement.id, i, j});
      }
    }
  });
  return sources;
}

/// Whether the register's value comes from where divide_values() cannot cut: several statements, or a wgmma.
bool is_tangled(const Site& site, const Term& term) {
  const std::vector<Access>& reads = site.flow[site.index].reads;
  const auto read = std::ranges::find(reads, &term, &Access::term);
  if (std::ranges::count(reads, &term, &Access::term) != 1 || !term.constant.empty()) return false;
  if (site.flow.cell(read->cell).reg == nullptr) return false;
  const auto is_opaque = [&](uint32_t writer) { return writer == site.flow.end() || site.roles.opaque[writer]; };
  return read->writers.size() > 1 && std::ranges::none_of(read->writers, is_opaque);
}

/// Whether no input reaches the instruction.
bool is_constant_expression(const Site& site) {
  std::vector<bool> slice(site.flow.end() + 1);
  site.flow.add_slice({site.index}, slice);
  for (uint32_t i = 0; i < site.flow.end(); ++i) {
    const Statement& statement = site.flow.function().body[i];
    const bool has_input = slice[i] && std::ranges::any_of(statement.operands, [&](const Operand& operand) {
                             const Term& term = operand.terms[0];
                             return operand.is_address() ||
                                    (!term.is_constant() && site.flow.function().register_named(term.name) == nullptr);
                           });
    if (has_input) return false;
  }
  return true;
}

/// The registers of the result's width that the instruction reads; or else the nearest that those are computed from.
std::vector<Term> stand_ins(const Site& site, const Register& result) {
  constexpr size_t kMostDepth = 3;
  const Flow& flow = site.flow;
  std::vector<Term> found;
  std::vector<uint32_t> level = {site.index};
  for (size_t depth = 0; depth < kMostDepth && found.empty(); ++depth) {
    for (const uint32_t at : std::exchange(level, {})) {
      for (const Access& read : flow[at].reads) {
        const Cell& cell = flow.cell(read.cell);
        if (cell.reg == nullptr || read.operand == nullptr || read.operand->is_address()) continue;
        const bool is_opaque =
            std::ranges::any_of(read.writers, [&](uint32_t each) { return site.roles.opaque[each]; });
        const bool fits =
            isa::bits_of(cell.reg->type) == isa::bits_of(result.type) && is_opaque == site.roles.opaque[site.index];
        if (fits && std::ranges::count(found, cell.term) == 0) found.push_back(cell.term);
        if (read.writers.size() == 1 && read.writers[0] != flow.end()) level.push_back(read.writers[0]);
      }
    }
  }
  return found;
}

/// The ways to do without the instruction, the likeliest first.
std::vector<Edit> bypasses_of(const Site& site, const Runner& run) {
  constexpr size_t kMostStandIns = 3;
  const uint32_t id = site.statement().id;
  const std::vector<uint32_t> used = site.flow.used_results(site.index);
  if (!is_essential(site) || !is_replaceable(site) || used.size() != 1) return {};
  std::vector<Edit> edits;
  const auto add = [&](const auto& edit) {
    edits.emplace_back([=](Draft& draft) {
      const Place place = draft.find(id);
      return place && edit(draft, place);
    });
  };
  if (site.statement().opcode() == "mov") {
    add([](Draft&, Place place) {
      propagate(place);
      return true;
    });
  } else if (site.statement().opcode() == "ld") {
    add(forward_store);
  } else if (site.is_in_kernel && is_constant_expression(site)) {
    add([=](Draft& draft, Place) { return fold(draft, id, run); });
  }
  if (site.roles.delicate[site.index]) return edits;

  const Cell& result = site.flow.cell(used.front());
  std::vector<Term> values = stand_ins(site, *result.reg);
  if (values.size() > kMostStandIns) values.resize(kMostStandIns);
  // A kernel's values can be supplied instead.
  if (!site.is_in_kernel && !site.roles.opaque[site.index]) values.push_back(constant_term(1, Type::kB32));
  for (const Term& value : values) {
    add([value, to = result.term, type = result.reg->type](Draft& draft, Place place) {
      replace_by_copy(draft, place, to, value, type);
      return true;
    });
  }
  return edits;
}

/// Modifiers that no other instruction or thread relies on.
bool is_droppable(std::string_view word) {
  return is_one_of(word, {"ftz",  "sat",   "satfinite", "relu", "NaN", "uni", "nc", "weak", "shiftamt", "trans", "po",
                          "shr7", "shr15", "oob",       "ca",   "cg",  "cs",  "lu", "cv",   "wb",       "wt"}) ||
         word.starts_with("L1::") || word.starts_with("L2::");
}

bool is_zero_or_one(std::string_view constant) {
  const bool has_prefix = is_one_of(constant.substr(0, 2), {"0x", "0f", "0d"});
  return parse_number<uint64_t>(constant.substr(has_prefix ? 2 : 0)).value_or(2) < 2;
}

struct Respelling {
  uint32_t id = 0;
  std::string from;
  std::string to;  ///< Empty to drop the word.
};

void respell(Search& search, const Move& move, const std::function<std::optional<std::string>(std::string_view)>& to) {
  std::vector<Respelling> respellings;
  for_each_site(search.best(), [&](const Site& site) {
    if (!is_essential(site) || site.roles.delicate[site.index]) return;
    for (const std::string& word : site.statement().words) {
      if (auto other = to(word)) respellings.push_back({site.statement().id, word, std::move(*other)});
    }
  });
  for (const Respelling& each : respellings) {
    search.attempt({move.name, std::hash<std::string>()(each.from) + each.id, move.may_grow}, [&](Draft& draft) {
      const Place place = draft.find(each.id);
      if (!place) return false;
      std::ranges::replace(place.statement().words, each.from, each.to);
      std::erase(place.statement().words, "");
      return true;
    });
  }
}

}  // namespace

void divide_values(Search& search) {
  std::set<uint32_t> tried;
  while (const std::optional<Division> value = middle_value(search.best(), tried)) {
    const uint32_t id = value->id;
    tried.insert(id);
    // Moving the store may save nothing at once, yet free a loop or a branch to go.
    const auto attempt_watch = [&](std::string_view name, bool only_first) {
      return search.attempt({.name = name, .subject = id, .may_grow = true}, [&](Draft& draft) {
        if (only_first && !break_loops_around(draft.find(id))) return false;
        watch(draft, id);
        return true;
      });
    };
    const bool is_wrong = attempt_watch("watch first", true) || attempt_watch("watch last", false);
    if (!is_wrong && value->is_replaceable)
      search.attempt({"supply", id}, [&](Draft& draft) { return supply(draft, {&id, 1}, search.runner()); });
  }
}

void split_vector_registers(Search& search) {
  search.attempt({.name = "vectors", .may_grow = true}, [](Draft& draft) {
    for (Function* function : draft.functions()) split_vectors(draft, *function);
    return true;
  });
}

void supply_operands(Search& search) {
  const std::vector<Source> sources = sources_where(search.best(), [](const Site& site, const Term& term) {
    return site.is_in_kernel && site.statement().opcode() != "mov" && (term.is_constant() || is_tangled(site, term));
  });
  const auto key_of = [](const Source& source) {
    return static_cast<uint32_t>((source.id << 10) + (source.operand << 7) + source.term);
  };
  std::vector<uint32_t> keys(sources.size());
  std::ranges::transform(sources, keys.begin(), key_of);
  search.attempt_in_chunks({"operands"}, keys, [&](Draft& draft, Ids chunk) {
    std::vector<uint32_t> copies;
    for (const Source& source : sources) {
      const Place place = draft.find(source.id);
      if (place && std::ranges::count(chunk, key_of(source)) != 0)
        copies.push_back(split_source(draft, place, source.operand, source.term));
    }
    return !copies.empty() && supply(draft, copies, search.runner());
  });
}

void bypass_instructions(Search& search) {
  // From the last, so that what an instruction needed goes with it.
  std::vector<uint32_t> ids = ids_where(search.best(), is_essential);
  std::optional<Size> listed_at;
  std::map<uint32_t, std::vector<Edit>> bypasses;
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    if (std::exchange(listed_at, search.size()) != search.size()) {
      bypasses.clear();
      for_each_site(search.best(), [&](const Site& site) {
        if (site.statement().id <= *id) bypasses[site.statement().id] = bypasses_of(site, search.runner());
      });
    }
    uint64_t subject = uint64_t{*id} << 32;
    for (const Edit& edit : bypasses[*id]) {
      const Size before = search.size();
      if (search.attempt({"bypass", subject++}, edit) && search.size() != before) break;
    }
  }
}

void drop_modifiers(Search& search) {
  respell(search, {"modifier"},
          [](std::string_view word) { return is_droppable(word) ? std::optional<std::string>("") : std::nullopt; });
}

void simplify_spellings(Search& search) {
  respell(search, {.name = "respell", .may_grow = true}, [](std::string_view word) -> std::optional<std::string> {
    if (is_one_of(word, {"rz", "rm", "rp"})) return "rn";
    if (is_one_of(word, {"rzi", "rmi", "rpi"})) return "rni";
    if (word == "exit") return "ret";
    return std::nullopt;
  });
  const std::vector<Source> constants = sources_where(search.best(), [](const Site& site, const Term& term) {
    return term.is_constant() && !is_zero_or_one(term.constant) && !site.roles.delicate[site.index];
  });
  for (const Source& source : constants) {
    search.attempt({.may_grow = true}, [&](Draft& draft) {
      Operand& operand = draft.find(source.id).statement().operands[source.operand];
      const uint64_t one = operand.type == Type::kF32 ? 0x3F80'0000 : operand.type == Type::kF64 ? 0x3FFULL << 52 : 1;
      operand.terms[source.term] = constant_term(one, operand.type);
      return true;
    });
  }
}

}  // namespace ptxrun::reduce
