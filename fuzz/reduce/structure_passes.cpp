// Passes over effects, control flow, functions and the shape of the launch.
#include <algorithm>

#include "fuzz/reduce/edits.h"
#include "fuzz/reduce/passes.h"
#include "fuzz/reduce/sweep.h"
#include "fuzz/reduce/traits.h"

namespace ptxrun::reduce {
namespace {

using Hold = Statement::Hold;
using Ids = std::span<const uint32_t>;

/// A function with several calls is inlined only up to this size.
constexpr size_t kMostStatementsToRepeat = 30;

bool any_statement(const Draft& draft, bool (*is_one)(const Statement&)) {
  return std::ranges::any_of(draft.functions(),
                             [&](const Function* function) { return std::ranges::any_of(function->body, is_one); });
}

/// Blocks shrink to a multiple of this.
uint32_t thread_unit(const Draft& draft) {
  uint32_t unit = 1;
  for (const Function* function : draft.functions()) {
    for (const Statement& statement : function->body) unit = std::max(unit, threads_needed(statement));
  }
  return unit;
}

bool set_holds(Draft& draft, Ids ids, Hold hold) {
  for (Function* function : draft.functions()) {
    for (Statement& statement : function->body) {
      if (std::ranges::binary_search(ids, statement.id)) statement.hold = hold;
    }
  }
  return true;
}

void drop_effects(Search& search, const Move& move, const std::function<bool(const Statement&)>& wanted) {
  const std::vector<uint32_t> ids = ids_where(search.best(), [&](const Site& site) {
    // A result that is not stored is undefined.
    return stays_for_effect(search.best(), site.flow, site.index) && wanted(site.statement()) &&
           !(site.statement().opcode() == "st" && site.flow[site.index].writes_outside);
  });
  search.attempt_in_chunks(move, ids, [](Draft& draft, Ids chunk) { return set_holds(draft, chunk, Hold::kReleased); });
}

void pin_all(Draft& draft) {
  for (Module& module : draft.modules) {
    for (Module::Item& item : module.items) std::visit([](auto& each) { each.pinned = true; }, item);
  }
  for (Function* function : draft.functions()) {
    for (Statement& statement : function->body) statement.hold = Hold::kPinned;
  }
}

/// Calls `visit(flag, key)` for each pin that is not a statement's hold. The key outlasts edits.
template <class AnyDraft, class Visit>
void for_each_pin(AnyDraft& draft, const Visit& visit) {
  const auto add = [&](auto& pinned, const std::string& text) {
    if (pinned) visit(pinned, static_cast<uint32_t>(std::hash<std::string>()(text)));
  };
  for (auto& module : draft.modules) {
    for (auto& item : module.items) std::visit([&](auto& each) { add(each.pinned, each.name); }, item);
  }
  for (auto* function : draft.functions()) {
    for (auto& parameter : function->inputs) add(parameter.pinned, parameter.name);
    for (auto& statement : function->body) add(statement.declaration.pinned, statement.declaration.before);
  }
}

/// Halves the outermost side above 1, down to a multiple of `unit` threads.
std::optional<Dim3> halved(Dim3 extent, uint32_t unit) {
  uint32_t& side = extent.z > 1 ? extent.z : extent.y > 1 ? extent.y : extent.x;
  if (side == 1) return std::nullopt;
  side /= 2;
  return extent.volume() % unit == 0 ? std::optional(extent) : std::nullopt;
}

void shrink(Search& search, std::string_view name, Dim3 Launch::* which, Dim3 least) {
  const auto attempt = [&](Dim3 extent) {
    return search.attempt({.name = name, .subject = extent.volume(), .is_risky = true}, [&](Draft& draft) {
      draft.launch.*which = extent;
      return true;
    });
  };
  const auto now = [&] { return search.best().launch.*which; };
  if (now().volume() <= least.volume() || attempt(least)) return;
  for (auto half = halved(now(), least.x); half && attempt(*half);) half = halved(*half, least.x);
}

}  // namespace

bool tidy(Search& search) {
  // Some bugs need code that does nothing. Then all of it stays, until unpin() finds which.
  return search.attempt({.may_grow = true}, [](Draft&) { return true; }) ||
         search.attempt({.may_grow = true}, [](Draft& draft) {
           pin_all(draft);
           return true;
         });
}

void unpin(Search& search) {
  std::vector<uint32_t> keys;
  for_each_pin(search.best(), [&](bool /*flag*/, uint32_t key) { keys.push_back(key); });
  search.attempt_in_chunks({"unpin"}, keys, [](Draft& draft, Ids chunk) {
    for_each_pin(draft, [&](bool& flag, uint32_t key) { flag = std::ranges::count(chunk, key) == 0; });
    return true;
  });
  std::vector<uint32_t> ids;
  for (const Function* function : search.best().functions()) {
    for (const Statement& statement : function->body) {
      if (statement.hold == Hold::kPinned) ids.push_back(statement.id);
    }
  }
  std::ranges::sort(ids);
  search.attempt_in_chunks({"unpin statements"}, ids,
                           [](Draft& draft, Ids chunk) { return set_holds(draft, chunk, Hold::kNormal); });
}

void drop_attributes(Search& search) {
  const std::vector<void (*)(Draft&)> drops = {
      [](Draft& draft) {
        for (Function* function : draft.functions()) function->directives.clear();
      },
      [](Draft& draft) { draft.launch.cluster.reset(); },
      [](Draft& draft) { draft.launch.cooperative = false; },
      [](Draft& draft) { draft.launch.shared_bytes = 0; },
  };
  for (size_t i = 0; i < drops.size(); ++i) {
    search.attempt({.name = "attributes", .subject = i, .may_grow = true, .is_risky = true}, [&](Draft& draft) {
      drops[i](draft);
      return true;
    });
  }
}

void shrink_launch(Search& search) {
  constexpr uint32_t kWarp = 32;
  shrink(search, "grid", &Launch::grid, search.best().launch.cluster.value_or(Dim3()));
  shrink(search, "block", &Launch::block, {std::max(kWarp, thread_unit(search.best()))});
}

void isolate_threads(Search& search) {
  const uint32_t unit = thread_unit(search.best());
  const auto attempt = [&](Threads threads) {
    const Move move{"isolate", (threads.first << 32) + (uint64_t{threads.blocks} * threads.per_block), false, true};
    return search.attempt(move, [&](Draft& draft) { return isolate(draft, threads, search.runner()); });
  };
  if (search.size().threads <= unit || search.size().threads > UINT32_MAX || attempt({0, 1, unit})) return;
  while (search.size().threads > unit) {
    const auto blocks = static_cast<uint32_t>(search.best().launch.grid.volume());
    const auto per_block = static_cast<uint32_t>(search.best().launch.block.volume());
    Threads half =
        blocks > 1 ? Threads{0, (blocks + 1) / 2, per_block} : Threads{0, 1, (per_block / unit + 1) / 2 * unit};
    if (attempt(half)) continue;
    half.first = search.size().threads - uint64_t{half.blocks} * half.per_block;
    if (!attempt(half)) break;
  }
  // The failure may depend on where the loads and stores go.
  shrink(search, "block", &Launch::block, {unit});
}

void drop_outputs(Search& search) { drop_effects(search, {"outputs"}, is_output); }

void drop_other_effects(Search& search) {
  const bool keeps_order = any_statement(search.best(), is_asynchronous);
  drop_effects(search, {.name = "effects", .is_risky = true},
               [&](const Statement& each) { return !is_output(each) && !(keeps_order && synchronizes(each)); });
}

void decide_conditions(Search& search) {
  const bool keeps_order = any_statement(search.best(), is_asynchronous);
  std::vector<std::pair<uint32_t, size_t>> choices;
  for_each_site(search.best(), [&](const Site& site) {
    const Statement& statement = site.statement();
    if (!(statement.guard || is_conditional_transfer(statement)) || site.roles.delicate[site.index]) return;
    if (keeps_order && (synchronizes(statement) || is_asynchronous(statement))) return;
    const size_t count = std::max<size_t>(2, site.flow[site.index].successors.size());
    // A guarded instruction is more often needed than not; a branch is more often needless.
    for (size_t i = 0; i < count; ++i)
      choices.emplace_back(statement.id, transfers_control(statement) ? count - 1 - i : i);
  });
  for (const auto& [id, choice] : choices) {
    search.attempt({"decide", (uint64_t{id} << 32) + choice, false, true}, [id = id, choice = choice](Draft& draft) {
      const Place place = draft.find(id);
      if (!place || !(place.statement().guard || is_conditional_transfer(place.statement()))) return false;
      decide(draft, place, choice);
      return true;
    });
  }
}

void break_loops(Search& search) {
  const auto always_jumps_back = [](const Site& site) {
    return site.statement().opcode() == "bra" && !site.statement().guard &&
           site.flow[site.index].successors.front() < site.index;
  };
  for (const uint32_t id : ids_where(search.best(), always_jumps_back)) {
    search.attempt({.name = "loop", .subject = id, .is_risky = true}, [&](Draft& draft) {
      const Place place = draft.find(id);
      return place && break_loops_around(place);
    });
  }
}

void inline_calls(Search& search) {
  std::map<std::string, size_t> calls;
  const std::vector<uint32_t> ids = ids_where(search.best(), [&](const Site& site) {
    return site.statement().opcode() == "call" && ++calls[site.statement().callee()] > 0;
  });
  for (const uint32_t id : ids) {
    search.attempt({"inline", id}, [&](Draft& draft) {
      const Place place = draft.find(id);
      const Function* callee = place ? draft.definition(place.statement().callee(), *place.function) : nullptr;
      return callee != nullptr && (calls[callee->name] == 1 || callee->body.size() <= kMostStatementsToRepeat) &&
             inline_call(draft, place);
    });
  }
}

void drop_parameters(Search& search) {
  std::vector<std::pair<std::string, size_t>> parameters;
  for (const Function* function : search.best().functions()) {
    if (function->is_kernel || !function->is_defined) continue;
    for (size_t i = function->results.size() + function->inputs.size(); i-- > 0;)
      parameters.emplace_back(function->name, i);
  }
  for (const auto& each : parameters) {
    search.attempt({"parameter", std::hash<std::string>()(each.first) + each.second}, [&](Draft& draft) {
      drop_parameter(draft, each.first, each.second);
      return true;
    });
  }
}

void present(Search& search) {
  for (const bool with_new_buffers : {true, false}) {
    const bool stands = search.attempt({.may_grow = true}, [&](Draft& draft) {
      const Threads all{0, static_cast<uint32_t>(draft.launch.grid.volume()),
                        static_cast<uint32_t>(draft.launch.block.volume())};
      if (with_new_buffers && !isolate(draft, all, search.runner())) return false;
      sweep(draft);
      rename_plainly(draft);
      return true;
    });
    if (stands) return;
  }
}

}  // namespace ptxrun::reduce
