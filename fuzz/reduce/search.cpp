#include "fuzz/reduce/search.h"

#include <algorithm>

#include "fuzz/reduce/roles.h"
#include "fuzz/reduce/sweep.h"
#include "gpu/verdict/dependence.h"
#include "interp/compile.h"
#include "interp/sanitize/sanitizer.h"
#include "support/errors.h"

namespace ptxrun::reduce {
namespace {

/// The original's steps are found by raising a limit through these.
constexpr uint64_t kFewestSteps = uint64_t{1} << 14;
constexpr uint64_t kMostSteps = uint64_t{1} << 30;
constexpr uint64_t kStepGrowth = 4;

struct Survey {
  Size size;
  Names uninitialized;
};

Survey survey(const Draft& draft, const Launch& printed) {
  Survey found;
  Size& size = found.size;
  for (const Function* function : draft.functions()) {
    if (!function->is_defined) continue;
    const Flow flow(*function);
    for (const std::string& name : flow.uninitialized()) found.uninitialized.insert(function->name + " " + name);
    const std::vector<bool> essential = find_essential(flow);
    size.statements += function->body.size();
    for (uint32_t i = 0; i < flow.end(); ++i) {
      if (!essential[i]) continue;
      const Statement& statement = function->body[i];
      size.calls += statement.opcode() == "call" ? 1 : 0;
      size.essential += 1;
      size.details += statement.guard ? 1 : 0;
      for (const Operand& operand : statement.operands)
        size.details += static_cast<size_t>(std::ranges::count_if(operand.terms, &Term::is_constant));
    }
  }
  size.threads = printed.grid.volume() * printed.block.volume();
  for (const PtxFile& file : printed.files) size.letters += file.text.size();
  return found;
}

/// Varied reruns only sample what is undefined, and a large operand can hide it.
bool has_reports(const Launch& launch, const std::shared_ptr<const ir::Program>& program, InterpreterOptions options) {
  const sanitize::Sanitizer sanitizer(false);
  options.observers = sanitizer.observers();
  Interpreter(options).run(launch, program);
  return !sanitizer.reports.all().empty();
}

/// Covers all that edits change.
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

}  // namespace

Search::Search(Launch launch, const Predicate& still_fails, const Options& options)
    : still_fails_(still_fails), options_(options), best_(read_draft(launch)) {
  verify(launch);
  Survey original = survey(best_, launch);
  size_ = original.size;
  uninitialized_ = std::move(original.uninitialized);
  reduction_.launch = std::move(launch);
  study_original();
}

void Search::study_original() try {
  const Launch& launch = reduction_.launch;
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  for (uint64_t steps = kFewestSteps; steps <= kMostSteps && elapsed() < options_.time_limit.count();) {
    interpreter_.max_steps = steps;
    const Outcome outcome = Interpreter(interpreter_).run(launch, program);
    interpreter_.max_steps = steps *= kStepGrowth;
    if (outcome.fault && outcome.fault->kind == FaultKind::kStepLimit) continue;
    finishes_ = outcome.finished();
    is_defined_ = finishes_ && !dependence_of(launch, program, outcome, interpreter_);
    is_clean_ = finishes_ && !has_reports(launch, program, interpreter_);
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
  std::shared_ptr<const ir::Program> program;
  Outcome outcome;
  try {
    verify(candidate);
    if (finishes_) outcome = Interpreter(interpreter_).run(candidate, program = compile(candidate.files));
  } catch (const InvalidPtx&) {
    return Result::kDiscarded;
  } catch (const BadInput&) {
    return Result::kDiscarded;
  } catch (const CannotRunHere&) {
    return Result::kDiscarded;
  }
  const auto became_undefined = [&] {
    return (is_clean_ && has_reports(candidate, program, interpreter_)) ||
           (is_defined_ && dependence_of(candidate, program, outcome, interpreter_));
  };
  if (!outcome.finished() || (is_risky && became_undefined())) return Result::kDiscarded;
  if (reduction_.tests == options_.max_tests) throw Stopped();
  ++reduction_.tests;
  if (!still_fails_(candidate)) return Result::kPasses;
  return !is_risky && became_undefined() ? Result::kDiscarded : Result::kFails;
}

bool Search::attempt(const Move& move, const Edit& edit) {
  if (elapsed() >= options_.time_limit.count()) throw Stopped();
  if (failed_.contains({move.name, move.subject, size_.essential}) || spent_.contains({move.name, move.subject}))
    return false;
  Draft draft = best_;
  try {
    if (!edit(draft)) return false;
  } catch (const InvalidPtx&) {
    return false;
  } catch (const BadInput&) {
    return false;
  } catch (const CannotRunHere&) {
    return false;
  }
  sweep(draft);
  Launch candidate = print(draft);
  const uint64_t key = key_of(candidate);
  if (key == best_key_) {
    best_ = std::move(draft);
    return true;
  }
  const auto [size, uninitialized] = survey(draft, candidate);
  if (!move.may_grow && size >= size_) return false;

  const auto [known, is_new] = results_.try_emplace(key, Result::kDiscarded);
  // Renaming is among the moves that may grow.
  const bool is_initialized = move.may_grow ? uninitialized.size() <= uninitialized_.size()
                                            : std::ranges::includes(uninitialized_, uninitialized);
  if (is_new && is_initialized) known->second = judge(candidate, move.is_risky);
  if (is_new && known->second == Result::kDiscarded) ++reduction_.discarded;
  if (known->second == Result::kPasses && !move.name.empty()) failed_.emplace(move.name, move.subject, size_.essential);
  if (!is_new || known->second != Result::kFails) return false;

  if (move.may_grow && !move.name.empty()) spent_.emplace(move.name, move.subject);
  best_ = std::move(draft);
  best_key_ = key;
  size_ = size;
  uninitialized_ = uninitialized;
  reduction_.launch = std::move(candidate);
  if (options_.on_progress) options_.on_progress(reduction_.launch);
  return true;
}

void Search::attempt_in_chunks(Move move, std::span<const uint32_t> subjects,
                               const std::function<bool(Draft&, std::span<const uint32_t>)>& edit) {
  if (subjects.empty()) return;
  StableHash hash;
  for (const uint32_t subject : subjects) hash.add(subject);
  move.subject = hash.value();
  if (attempt(move, [&](Draft& draft) { return edit(draft, subjects); }) || subjects.size() == 1) return;
  attempt_in_chunks(move, subjects.subspan(subjects.size() / 2), edit);
  attempt_in_chunks(move, subjects.first(subjects.size() / 2), edit);
}

Reduction Search::finish(bool complete) && {
  reduction_.complete = complete;
  reduction_.seconds = elapsed();
  return std::move(reduction_);
}

}  // namespace ptxrun::reduce
