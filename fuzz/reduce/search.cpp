#include "fuzz/reduce/search.h"

#include <algorithm>

#include "fuzz/reduce/classification.h"
#include "fuzz/reduce/edits.h"
#include "gpu/verdict/dependence.h"
#include "interp/compile.h"
#include "interp/sanitize/sanitizer.h"
#include "support/errors.h"

namespace ptxrun::reduce {
namespace {

/// The step limit for candidates is found by raising it until the original finishes.
constexpr uint64_t kFewestSteps = uint64_t{1} << 14;
constexpr uint64_t kMostSteps = uint64_t{1} << 30;
constexpr uint64_t kStepGrowth = 4;

struct Measurements {
  Size size;
  Names uninitialized;
};

Measurements measure(const EditableProgram& program, const Launch& printed) {
  Measurements found;
  Size& size = found.size;
  for (const Function* function : program.functions()) {
    if (!function->is_defined) continue;
    const Flow flow(*function);
    for (const std::string& name : flow.uninitialized()) found.uninitialized.insert(function->name + " " + name);
    const std::vector<bool> essential = find_essential(flow);
    size.statements += function->body.size();
    for (uint32_t i = 0; i < flow.end(); ++i) {
      if (!essential[i]) continue;
      const Statement& statement = function->body[i];
      size.calls += statement.has(Effect::kCall) ? 1 : 0;
      size.essential += 1;
      size.details += statement.guard ? 1 : 0;
      for (const Operand& operand : statement.operands)
        size.details += static_cast<size_t>(std::ranges::count_if(operand.terms, &Term::is_constant));
    }
  }
  size.threads = printed.grid.volume() * printed.block.volume();
  for (const PtxFile& file : printed.files) size.characters += file.text.size();
  return found;
}

/// The sanitizer finds undefined values that variations miss, as when the other operand of a `max` hides one.
bool has_reports(const Launch& launch, const std::shared_ptr<const ir::Program>& compiled, InterpreterOptions options) {
  const sanitize::Sanitizer sanitizer({.ends_program = false});
  options.observers = sanitizer.observers();
  Interpreter(options).run(launch, compiled);
  return !sanitizer.reports.all().empty();
}

/// Hashes everything in a launch that an edit can change.
uint64_t key_of(const Launch& launch) {
  StableHash hash;
  const std::hash<std::string_view> hash_text;
  for (const PtxFile& file : launch.files) hash.add(hash_text(file.text));
  for (const Buffer& buffer : launch.buffers) hash.add(hash_text(as_text(buffer.data)));
  for (const Dim3 extent : {launch.grid, launch.block, launch.cluster.value_or(Dim3{0})})
    hash.add(bytes_holding(extent));
  hash.add(launch.shared_bytes);
  hash.add(launch.cooperative ? 1 : 0);
  return hash.value();
}

/// Returns what `action` does, or false if it meets a launch that is invalid or that the interpreter cannot run.
bool unless_invalid(const std::function<bool()>& action) try { return action(); } catch (const InvalidPtx&) {
  return false;
} catch (const BadInput&) {
  return false;
} catch (const CannotRunHere&) {
  return false;
}

}  // namespace

Search::Search(Launch launch, const Predicate& still_fails, const Options& options)
    : still_fails_(still_fails), options_(options), best_(read_program(launch)) {
  verify(launch);
  Measurements original = measure(best_, launch);
  size_ = original.size;
  uninitialized_ = std::move(original.uninitialized);
  reduction_.launch = std::move(launch);
  study_original();
}

void Search::study_original() try {
  const Launch& launch = reduction_.launch;
  const std::shared_ptr<const ir::Program> compiled = compile(launch.files);
  for (uint64_t steps = kFewestSteps; steps <= kMostSteps && elapsed() < options_.time_limit.count();) {
    interpreter_.max_steps = steps;
    const Outcome outcome = Interpreter(interpreter_).run(launch, compiled);
    interpreter_.max_steps = steps *= kStepGrowth;
    if (outcome.fault && outcome.fault->kind == FaultKind::kStepLimit) continue;
    finishes_ = outcome.finished();
    is_defined_ = finishes_ && !dependence_of(launch, compiled, outcome, interpreter_);
    is_clean_ = finishes_ && !has_reports(launch, compiled, interpreter_);
    return;
  }
  interpreter_.max_steps = kFewestSteps;
} catch (const CannotRunHere&) {
  // A compiler may crash on what the interpreter cannot run.
  finishes_ = false;
}

double Search::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

Runner Search::runner() const {
  return [options = interpreter_](const Launch& launch) { return Interpreter(options).run(launch); };
}

Search::Result Search::judge(Launch& candidate, bool is_risky) {
  std::shared_ptr<const ir::Program> compiled;
  Outcome outcome;
  const bool runs = unless_invalid([&] {
    verify(candidate);
    if (finishes_) outcome = Interpreter(interpreter_).run(candidate, compiled = compile(candidate.files));
    return outcome.finished();
  });
  const auto became_undefined = [&] {
    return (is_clean_ && has_reports(candidate, compiled, interpreter_)) ||
           (is_defined_ && dependence_of(candidate, compiled, outcome, interpreter_));
  };
  if (!runs || (is_risky && became_undefined())) return Result::kDiscarded;
  if (reduction_.tests == options_.max_tests) throw Stopped();
  ++reduction_.tests;
  if (!still_fails_(candidate)) return Result::kPasses;
  return !is_risky && became_undefined() ? Result::kDiscarded : Result::kFails;
}

bool Search::attempt(const Attempt& how, const Edit& edit) {
  if (elapsed() >= options_.time_limit.count()) throw Stopped();
  if (failed_.contains({how.name, how.subject, size_.essential}) || spent_.contains({how.name, how.subject}))
    return false;
  EditableProgram program = best_;
  if (!unless_invalid([&] { return edit(program); })) return false;
  eliminate_dead_code(program);
  Launch candidate = print(program);
  const uint64_t key = key_of(candidate);
  if (key == best_key_) {
    best_ = std::move(program);
    return true;
  }
  const auto [size, uninitialized] = measure(program, candidate);
  if (!how.may_grow && size >= size_) return false;

  const auto [known, is_new] = results_.try_emplace(key, Result::kDiscarded);
  // An edit that may grow may also rename registers, so only their number can be compared.
  const bool is_initialized = how.may_grow ? uninitialized.size() <= uninitialized_.size()
                                           : std::ranges::includes(uninitialized_, uninitialized);
  if (is_new && is_initialized) known->second = judge(candidate, how.is_risky);
  if (is_new && known->second == Result::kDiscarded) ++reduction_.discarded;
  if (known->second == Result::kPasses && !how.name.empty()) failed_.emplace(how.name, how.subject, size_.essential);
  if (!is_new || known->second != Result::kFails) return false;

  if (how.may_grow && !how.name.empty()) spent_.emplace(how.name, how.subject);
  best_ = std::move(program);
  best_key_ = key;
  size_ = size;
  uninitialized_ = uninitialized;
  reduction_.launch = std::move(candidate);
  if (options_.on_progress) options_.on_progress(reduction_.launch);
  return true;
}

bool Search::attempt_at(uint32_t id, Attempt how, const StatementEdit& edit) {
  how.subject += uint64_t{id} << 32;
  return attempt(how, [&](EditableProgram& program) {
    const Cursor cursor = program.find(id);
    return cursor && edit(program, cursor);
  });
}

void Search::attempt_in_chunks(Attempt how, Ids subjects, const std::function<bool(EditableProgram&, Ids)>& edit) {
  if (subjects.empty()) return;
  StableHash hash;
  for (const uint32_t subject : subjects) hash.add(subject);
  how.subject = hash.value();
  if (attempt(how, [&](EditableProgram& program) { return edit(program, subjects); }) || subjects.size() == 1) return;
  attempt_in_chunks(how, subjects.subspan(subjects.size() / 2), edit);
  attempt_in_chunks(how, subjects.first(subjects.size() / 2), edit);
}

Reduction Search::finish(bool complete) && {
  reduction_.complete = complete;
  reduction_.seconds = elapsed();
  return std::move(reduction_);
}

}  // namespace ptxrun::reduce
