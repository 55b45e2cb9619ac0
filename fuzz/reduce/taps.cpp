#include "fuzz/reduce/taps.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/reduce/edits.h"
#include "fuzz/reduce/roles.h"
#include "fuzz/reduce/traits.h"
#include "interp/ir/typing.h"
#include "interp/launch/values.h"

namespace ptxrun::reduce {
namespace {

constexpr uint64_t kMostThreads = uint64_t{1} << 22;

/// A scalar register, with the type to show its values in.
struct Tapped {
  Term term;
  Type type = Type::kB32;

  Type in_memory() const { return type == Type::kPred ? Type::kU32 : type; }
  /// As `ld` and `st` spell it.
  std::string_view moved_as() const {
    return type == Type::kF16 || type == Type::kF16x2 ? untyped(type) : isa::name_of(in_memory());
  }
};

std::optional<Tapped> tapped(const Flow& flow, const Access& access) {
  const Cell& cell = flow.cell(access.cell);
  if (cell.reg == nullptr) return std::nullopt;
  const Type used = access.operand->type;
  const bool says_more =
      isa::is_fundamental(used) && !isa::is_bits(used) && ir::register_fits(cell.reg->type, used, false);
  return Tapped{cell.term, says_more ? used : cell.reg->type};
}

/// Those that something reads, or else all.
std::vector<Tapped> results_of(const Flow& flow, uint32_t index) {
  const std::vector<uint32_t> used = flow.used_results(index);
  std::vector<Tapped> results;
  for (const Access& write : flow[index].writes) {
    const std::optional<Tapped> result = tapped(flow, write);
    if (result && (used.empty() || std::ranges::count(used, write.cell) != 0)) results.push_back(*result);
  }
  return results;
}

/// By the id of a statement.
using Taps = std::map<uint32_t, std::vector<Tapped>>;

Taps results_of(const Draft& draft, std::span<const uint32_t> ids) {
  const Flow flow(draft.kernel());
  Taps taps;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    const uint32_t id = flow.function().body[i].id;
    if (std::ranges::count(ids, id) != 0) taps[id] = results_of(flow, i);
  }
  return taps;
}

/// Adds the buffers, and the statements that find each thread's element.
class Plumber {
 public:
  explicit Plumber(Draft& draft) : draft_(draft), kernel_(draft.kernel()) {}

  /// Stores after each statement.
  void add_stores(const Taps& taps) {
    for (const auto& [id, values] : taps) {
      const Place place = draft_.find(id);
      std::vector<Statement> statements = {place.statement()};
      for (const Tapped& value : values) store(value, statements);
      place.replace(std::move(statements));
    }
  }

  /// Loads in place of each statement. There is a buffer for each value, in order.
  void add_loads(const Taps& taps, std::vector<Bytes> buffers) {
    auto data = buffers.begin();
    for (const auto& [id, values] : taps) {
      std::vector<Statement> statements;
      for (const Tapped& value : values) load(value, std::move(*data++), statements);
      draft_.find(id).replace(std::move(statements));
    }
  }

  void finish() && { kernel_.body.insert(kernel_.body.begin(), prologue_.begin(), prologue_.end()); }

 private:
  uint64_t thread_count() const { return draft_.launch.grid.volume() * draft_.launch.block.volume(); }

  Term compute(std::string_view mnemonic, Type type, std::vector<Operand> operands) {
    Term result = draft_.add_register(kernel_, type);
    operands.insert(operands.begin(), scalar(result));
    prologue_.push_back(draft_.make(mnemonic, std::move(operands)));
    return result;
  }

  Term thread_index() {
    if (index_) return *index_;
    for (const auto& [name, extent] : {std::pair("%ctaid", draft_.launch.grid), {"%tid", draft_.launch.block}}) {
      for (const auto& [axis, size] : {std::pair("z", extent.z), {"y", extent.y}, {"x", extent.x}}) {
        if (size == 1) continue;
        const Term part = compute("mov.u32", Type::kB32, {scalar({.name = name, .suffix = axis})});
        index_ = index_ ? compute("mad.lo.u32", Type::kB32, {scalar(*index_), constant(size), scalar(part)}) : part;
      }
    }
    return *index_;
  }

  Operand element_of_new_buffer(std::string_view stem, Type type, Bytes data) {
    Launch& launch = draft_.launch;
    const std::string name = draft_.fresh_name(stem);
    kernel_.inputs.push_back({Declaration::Kind::kVariable, ".param .u64 ", name, "", {}, isa::Space::kParam});
    launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, launch.buffers.size()}}});
    launch.buffers.push_back({name, type, std::move(data)});
    const Term base = compute("ld.param.u64", Type::kB64, {address({name})});
    if (thread_count() == 1) return address(base);
    return address(
        compute("mad.wide.u32", Type::kB64, {scalar(thread_index()), constant(isa::bytes_of(type)), scalar(base)}));
  }

  void store(const Tapped& value, std::vector<Statement>& to) {
    const Type type = value.in_memory();
    Operand word = scalar(value.term);
    if (value.type == Type::kPred) {
      word = scalar(draft_.add_register(kernel_, Type::kB32));
      to.push_back(draft_.make("selp.u32", {word, constant(1), constant(0), scalar(value.term)}));
    }
    const Operand element = element_of_new_buffer("out", type, Bytes(thread_count() * isa::bytes_of(type)));
    to.push_back(draft_.make(fmt::format("st.global.{}", value.moved_as()), {element, word}));
  }

  void load(const Tapped& value, Bytes data, std::vector<Statement>& to) {
    const Type type = value.in_memory();
    const Operand word = scalar(value.type == Type::kPred ? draft_.add_register(kernel_, Type::kB32) : value.term);
    to.push_back(draft_.make(fmt::format("ld.global.{}", value.moved_as()),
                             {word, element_of_new_buffer("in", type, std::move(data))}));
    if (value.type == Type::kPred) to.push_back(draft_.make("setp.ne.u32", {scalar(value.term), word, constant(0)}));
  }

  Draft& draft_;
  Function& kernel_;
  std::vector<Statement> prologue_;
  std::optional<Term> index_;
};

/// What the interpreter leaves in each value, for each thread.
std::optional<std::vector<Bytes>> record(Draft draft, const Taps& taps, const Runner& run) {
  if (draft.launch.grid.volume() > kMostThreads / draft.launch.block.volume()) return std::nullopt;
  const auto own_buffers = std::ssize(draft.launch.buffers);
  Plumber plumber(draft);
  plumber.add_stores(taps);
  std::move(plumber).finish();
  Outcome outcome = run(print(draft));
  if (!outcome.finished()) return std::nullopt;
  outcome.buffers.erase(outcome.buffers.begin(), outcome.buffers.begin() + own_buffers);
  return std::move(outcome.buffers);
}

/// The kernel's plain loads and stores of global memory, where they move data and not addresses.
std::pair<Taps, Taps> plain_accesses(const Draft& draft) {
  const Flow flow(draft.kernel());
  const std::vector<bool> opaque = find_roles(draft, flow).opaque;
  Taps loads;
  Taps stores;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    const Statement& statement = flow.function().body[i];
    if (!is_plain_access(flow.function(), statement) || !statement.has("global") || opaque[i]) continue;
    if (statement.opcode() == "ld") loads[statement.id] = results_of(flow, i);
    for (const Access& read : flow[i].reads) {
      if (read.operand->is_source()) stores[statement.id].push_back(tapped(flow, read).value());
    }
  }
  return {loads, stores};
}

}  // namespace

void watch(Draft& draft, uint32_t id) {
  const Taps taps = results_of(draft, {&id, 1});
  for (Function* function : draft.functions()) {
    for (Statement& statement : function->body) {
      const bool prints = statement.opcode() == "call" && statement.callee() == "vprintf";
      if (is_output(statement) || prints) statement.hold = Statement::Hold::kReleased;
    }
  }
  Plumber plumber(draft);
  plumber.add_stores(taps);
  std::move(plumber).finish();
}

bool supply(Draft& draft, std::span<const uint32_t> ids, const Runner& run) {
  const Taps taps = results_of(draft, ids);
  auto recorded = record(draft, taps, run);
  if (!recorded) return false;
  Plumber plumber(draft);
  plumber.add_loads(taps, std::move(*recorded));
  std::move(plumber).finish();
  return true;
}

bool fold(Draft& draft, uint32_t id, const Runner& run) {
  const Taps taps = results_of(draft, {&id, 1});
  const auto recorded = record(draft, taps, run);
  if (!recorded || recorded->size() != 1) return false;
  const Tapped& result = taps.at(id).front();
  if (result.type == Type::kB128) return false;
  const auto bits = static_cast<uint64_t>(element_of(result.in_memory(), recorded->front(), 0));
  replace_by_copy(draft, draft.find(id), result.term, constant_term(bits, result.type), result.type);
  return true;
}

bool isolate(Draft& draft, Threads threads, const Runner& run) {
  const auto [loads, stores] = plain_accesses(draft);
  auto recorded = record(draft, loads, run);
  if (!recorded) return false;
  Launch& launch = draft.launch;
  const uint64_t all = launch.grid.volume() * launch.block.volume();
  const uint64_t kept = uint64_t{threads.blocks} * threads.per_block;
  for (Bytes& data : *recorded) {
    const size_t size = data.size() / all;
    const auto part = std::span(data).subspan(threads.first * size, kept * size);
    data = Bytes(part.begin(), part.end());
  }
  if (threads.blocks != launch.grid.volume()) launch.grid = {threads.blocks};
  if (threads.per_block != launch.block.volume()) launch.block = {threads.per_block};

  Plumber plumber(draft);
  plumber.add_loads(loads, std::move(*recorded));
  plumber.add_stores(stores);
  for (const auto& [id, values] : stores) draft.find(id).erase();
  std::move(plumber).finish();
  return true;
}

}  // namespace ptxrun::reduce
