#include "fuzz/reduce/instrumentation.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/reduce/classification.h"
#include "fuzz/reduce/edits.h"
#include "fuzz/reduce/effects.h"
#include "interp/ir/typing.h"
#include "interp/launch/values.h"

namespace ptxrun::reduce {
namespace {

constexpr uint64_t kMostThreads = uint64_t{1} << 22;

/// A scalar register, with the element type for a buffer of its values.
struct TypedRegister {
  Term term;
  Type type = Type::kB32;

  Type in_memory() const { return type == Type::kPred ? Type::kU32 : type; }
  /// The type for `ld` and `st`, which do not take half-precision types.
  std::string_view moved_as() const {
    return isa::name_of(type == Type::kF16 || type == Type::kF16x2 ? untyped(type) : in_memory());
  }
};

std::optional<TypedRegister> register_of_access(const Flow& flow, const Access& access) {
  const Location& location = flow.location(access.location);
  if (location.reg == nullptr) return std::nullopt;
  const Type used = access.operand->type;
  const bool is_more_specific =
      isa::is_fundamental(used) && !isa::is_bits(used) && ir::register_fits(location.reg->type, used, false);
  return TypedRegister{location.term, is_more_specific ? used : location.reg->type};
}

/// The statement's results that something reads, or all of them if none is read.
std::vector<TypedRegister> results_of(const Flow& flow, uint32_t index) {
  const std::vector<uint32_t> used = flow.used_results(index);
  std::vector<TypedRegister> results;
  for (const Access& write : flow[index].writes) {
    const std::optional<TypedRegister> result = register_of_access(flow, write);
    if (result && (used.empty() || std::ranges::count(used, write.location) != 0)) results.push_back(*result);
  }
  return results;
}

/// The key is a statement's id.
using ValuesByStatement = std::map<uint32_t, std::vector<TypedRegister>>;

ValuesByStatement results_of(const EditableProgram& program, Ids ids) {
  const Flow flow(program.kernel());
  ValuesByStatement results;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    const uint32_t id = flow.function().body[i].id;
    if (std::ranges::count(ids, id) != 0) results[id] = results_of(flow, i);
  }
  return results;
}

/// Adds loads and stores to the kernel, with their buffers and a prologue that finds each thread's elements.
class Instrumenter {
 public:
  explicit Instrumenter(EditableProgram& program) : program_(program), kernel_(program.kernel()) {}

  /// Replaces each statement of `loads` with loads of its values, from `inputs` in order. Stores the values of `stores`
  /// after their statements.
  void add(const ValuesByStatement& loads, std::vector<Bytes> inputs, const ValuesByStatement& stores) && {
    auto data = inputs.begin();
    for (const auto& [id, values] : loads) {
      std::vector<Statement> statements;
      for (const TypedRegister& value : values) load(value, std::move(*data++), statements);
      program_.find(id).replace(std::move(statements));
    }
    for (const auto& [id, values] : stores) {
      std::vector<Statement> statements = {program_.find(id).statement()};
      for (const TypedRegister& value : values) store(value, statements);
      program_.find(id).replace(std::move(statements));
    }
    kernel_.body.insert(kernel_.body.begin(), prologue_.begin(), prologue_.end());
  }

 private:
  uint64_t thread_count() const { return program_.launch.grid.volume() * program_.launch.block.volume(); }

  Term compute(const std::string& mnemonic, Type type, std::vector<Operand> operands) {
    Term result = program_.add_register(kernel_, type);
    operands.insert(operands.begin(), scalar(result));
    prologue_.push_back(program_.make(mnemonic, std::move(operands)));
    return result;
  }

  Term thread_index() {
    if (index_) return *index_;
    for (const auto& [name, extent] : {std::pair("%ctaid", program_.launch.grid), {"%tid", program_.launch.block}}) {
      for (const auto& [axis, size] : {std::pair("z", extent.z), {"y", extent.y}, {"x", extent.x}}) {
        if (size == 1) continue;
        const Term part = compute("mov.u32", Type::kB32, {scalar({.name = name, .suffix = axis})});
        index_ = index_ ? compute("mad.lo.u32", Type::kB32, {scalar(*index_), constant(size), scalar(part)}) : part;
      }
    }
    return *index_;
  }

  Operand element_of_new_buffer(std::string_view stem, Type type, Bytes data) {
    Launch& launch = program_.launch;
    const std::string name = program_.fresh_name(stem);
    kernel_.inputs.push_back({Declaration::Kind::kVariable, ".param .u64 ", name, "", {}, isa::Space::kParam});
    launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, launch.buffers.size()}}});
    launch.buffers.push_back({name, type, std::move(data)});
    const Term base = compute("ld.param.u64", Type::kB64, {address({name})});
    if (thread_count() == 1) return address(base);
    return address(
        compute("mad.wide.u32", Type::kB64, {scalar(thread_index()), constant(isa::bytes_of(type)), scalar(base)}));
  }

  void store(const TypedRegister& value, std::vector<Statement>& to) {
    const Type type = value.in_memory();
    Operand word = scalar(value.term);
    if (value.type == Type::kPred) {
      word = scalar(program_.add_register(kernel_, Type::kB32));
      to.push_back(program_.make("selp.u32", {word, constant(1), constant(0), scalar(value.term)}));
    }
    const Operand element = element_of_new_buffer("out", type, Bytes(thread_count() * isa::bytes_of(type)));
    to.push_back(program_.make(fmt::format("st.global.{}", value.moved_as()), {element, word}));
  }

  void load(const TypedRegister& value, Bytes data, std::vector<Statement>& to) {
    const Type type = value.in_memory();
    const Operand word = scalar(value.type == Type::kPred ? program_.add_register(kernel_, Type::kB32) : value.term);
    to.push_back(program_.make(fmt::format("ld.global.{}", value.moved_as()),
                               {word, element_of_new_buffer("in", type, std::move(data))}));
    if (value.type == Type::kPred) to.push_back(program_.make("setp.ne.u32", {scalar(value.term), word, constant(0)}));
  }

  EditableProgram& program_;
  Function& kernel_;
  std::vector<Statement> prologue_;
  std::optional<Term> index_;
};

/// Runs the program, and returns for each value a buffer of what each thread last computed.
std::optional<std::vector<Bytes>> record(EditableProgram program, const ValuesByStatement& results, const Runner& run) {
  if (program.launch.grid.volume() > kMostThreads / program.launch.block.volume()) return std::nullopt;
  const auto own_buffers = std::ssize(program.launch.buffers);
  Instrumenter(program).add({}, {}, results);
  Outcome outcome = run(print(program));
  if (!outcome.finished()) return std::nullopt;
  outcome.buffers.erase(outcome.buffers.begin(), outcome.buffers.begin() + own_buffers);
  return std::move(outcome.buffers);
}

/// The kernel's plain loads and stores of global memory, where they move data and not addresses.
std::pair<ValuesByStatement, ValuesByStatement> plain_accesses(const EditableProgram& program) {
  const Flow flow(program.kernel());
  const std::vector<bool> opaque = classify(program, flow).opaque;
  ValuesByStatement loads;
  ValuesByStatement stores;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    const Statement& statement = flow.function().body[i];
    if (!is_plain_access(flow.function(), statement) || !statement.has(Modifier::kGlobal) || opaque[i]) continue;
    if (statement.is(Opcode::kLd)) loads[statement.id] = results_of(flow, i);
    for (const Access& read : flow[i].reads) {
      if (read.operand->is_source()) stores[statement.id].push_back(register_of_access(flow, read).value());
    }
  }
  return {loads, stores};
}

}  // namespace

void store_only(EditableProgram& program, uint32_t id) {
  const ValuesByStatement results = results_of(program, {&id, 1});
  for (Statement* statement : program.statements()) {
    const bool prints = statement->has(Effect::kCall) && statement->callee() == "vprintf";
    if (is_output(*statement) || prints) statement->retention = Retention::kReleased;
  }
  Instrumenter(program).add({}, {}, results);
}

bool replace_by_loads(EditableProgram& program, Ids ids, const Runner& run) {
  const ValuesByStatement results = results_of(program, ids);
  auto recorded = record(program, results, run);
  if (!recorded) return false;
  Instrumenter(program).add(results, std::move(*recorded), {});
  return true;
}

bool fold_constant(EditableProgram& program, uint32_t id, const Runner& run) {
  const ValuesByStatement results = results_of(program, {&id, 1});
  const auto recorded = record(program, results, run);
  if (!recorded || recorded->size() != 1) return false;
  const TypedRegister& result = results.at(id).front();
  if (result.type == Type::kB128) return false;
  const auto bits = static_cast<uint64_t>(element_of(result.in_memory(), recorded->front(), 0));
  replace_by_copy(program, program.find(id), result.term, constant_term(bits, result.type), result.type);
  return true;
}

bool isolate(EditableProgram& program, Threads threads, const Runner& run) {
  const auto [loads, stores] = plain_accesses(program);
  auto recorded = record(program, loads, run);
  if (!recorded) return false;
  Launch& launch = program.launch;
  const uint64_t all = launch.grid.volume() * launch.block.volume();
  const uint64_t kept = uint64_t{threads.blocks} * threads.per_block;
  for (Bytes& data : *recorded) {
    const size_t size = data.size() / all;
    const auto part = std::span(data).subspan(threads.first * size, kept * size);
    data = Bytes(part.begin(), part.end());
  }
  if (threads.blocks != launch.grid.volume()) launch.grid = {threads.blocks};
  if (threads.per_block != launch.block.volume()) launch.block = {threads.per_block};

  Instrumenter(program).add(loads, std::move(*recorded), stores);
  for (const auto& [id, values] : stores) program.find(id).erase();
  return true;
}

}  // namespace ptxrun::reduce
