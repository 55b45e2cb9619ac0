#include "crosscheck/check.h"

#include <fmt/format.h>

#include <algorithm>

#include "crosscheck/sample.h"
#include "crosscheck/trial.h"
#include "dropin/capture/case_folder.h"
#include "dropin/capture/kernel_needs.h"
#include "dropin/capture/stored_ptx.h"
#include "gpu/faced_compiler.h"
#include "gpu/recording.h"
#include "gpu/verdict/rounding.h"
#include "interp/departure_notes.h"
#include "interp/kernel_arguments.h"
#include "interp/launch/addresses.h"
#include "interp/launch/case.h"
#include "support/errors.h"

namespace ptxrun::crosscheck {
namespace {

using enum Verdict;

/// A recording is text, of which the changed buffers take more than twice their size.
constexpr uint64_t kMostRecordedBytes = uint64_t{64} << 20;
/// An access that misses a buffer by less is taken to be meant for it.
constexpr uint64_t kOverrunBytes = 4096;

std::string indented(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(trim(text), '\n')) lines += fmt::format("  {}\n", line);
  return lines;
}

class LaunchChecker {
 public:
  LaunchChecker(ObservedLaunch observed, const CheckOptions& options, Result result, const Progress& progress)
      : observed_(std::move(observed)),
        launch_(observed_.launch),
        options_(options),
        result_(std::move(result)),
        progress_(progress),
        interpreter_(modeling(observed_.compiler, options.judge.interpreter)) {
    launch_.gpu = observed_.device.profile();
    interpreter_.buffer_addresses = observed_.addresses;
    result_.kernel = launch_.kernel;
    result_.title = observed_.title;
  }

  void check() {
    const Outcome& outcome = observed_.outcome;
    const bool has_failed = !outcome.finished();
    if (has_failed) {
      result_.verdict = outcome.status == Outcome::Status::kTimedOut ? kKernelHang : kGpuFault;
      result_.details = fmt::format("  GPU: {}\n", outcome.message);
      progress_(result_);
    }
    if (launch_.files.empty()) return;
    load();
    if (has_failed || !options_.capture.empty()) store();
    progress_(result_);

    if (options_.samples && !has_failed) interpreter_.sample = choose_sample(launch_, program_, interpreter_);
    const bool is_settled = !interpreter_.sample.empty() && judge() && result_.verdict != kMiscompile;
    if (!is_settled) {
      // A sample's difference may come from the blocks that it leaves out.
      interpreter_.sample.clear();
      judge();
    }
    if (result_.why_skipped.empty() && !is_fine(result_.verdict) && !result_.needs_gpu) store();
    progress_(result_);
    if (!needs_sanitizer_) return;
    result_.evidence.sides = report::sides_from_sanitizer(launch_, interpreter_);
    progress_(result_);
  }

  void check_on_gpu(Gpu& gpu) {
    result_.needs_gpu = false;
    load();
    if (options_.samples && result_.is_sampled) interpreter_.sample = choose_sample(launch_, program_, interpreter_);
    try {
      if (is_fused_otherwise(gpu)) {
        result_.verdict = kContraction;
        result_.reason = "contraction";
        return progress_(result_);
      }
      store();
      progress_(result_);
      Launch alone = launch_;
      verify(alone);
      const Judgement judgement = Judge(gpu, options_.judge).judge(alone);
      result_.details +=
          fmt::format("  compiled again by {} and run alone: {}\n",
                      options_.judge.ptxas.empty() ? "the driver" : options_.judge.ptxas, judgement.summary());
      if (judgement.first_difference) {
        result_.details += to_string(*judgement.first_difference);
        result_.evidence.sides = report::sides_of(*judgement.first_difference, launch_.kernel);
      }
    } catch (const CannotRunHere& error) {
      store();
      result_.details += fmt::format("  it could not run alone: {}\n", error.what());
    }
    progress_(result_);
  }

 private:
  void load() {
    program_ = compile_on_demand(launch_.files);
    const capture::KernelNeeds needs(*program_, find_kernel(*program_, launch_.kernel));
    calls_indirectly_ = needs.calls_indirectly;
    calls_printf_ = needs.calls_printf;
    if (!needs.uses_function_addresses) capture::drop_unneeded_functions(launch_.files, launch_.kernel);
    program_ = compile(launch_.files);
  }

  /// The GPU's outcome, for `launch_` or for a launch that has its buffers in another order.
  Outcome actual(const Launch& launch) const {
    Outcome outcome = observed_.outcome;
    outcome.device = observed_.device.description();
    if (!outcome.finished()) return outcome;
    std::map<std::string_view, size_t> numbers;
    for (const Buffer& buffer : launch.buffers) {
      numbers[buffer.name] = outcome.buffers.size();
      outcome.buffers.push_back(buffer.data);
    }
    std::vector<uint64_t> addresses(launch.buffers.size());
    for (size_t i = 0; i < addresses.size(); ++i)
      addresses[numbers.at(launch_.buffers[i].name)] = observed_.addresses[i];
    for (const auto& [buffer, offset, bytes] : observed_.changes)
      std::ranges::copy(bytes, &outcome.buffers[numbers.at(launch_.buffers[buffer].name)][offset]);
    BufferAddresses(launch, addresses).make_portable(outcome);
    // The bits of a tensor map are opaque.
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      for (const auto& [offset, object] : launch.buffers[i].objects)
        std::copy_n(&launch.buffers[i].data[offset], size_of(object), &outcome.buffers[i][offset]);
    }
    return outcome;
  }

  /// Returns false if the sample shows nothing.
  bool judge() {
    const Trial trial(launch_, program_, interpreter_, actual(launch_));
    if (!trial.proves_anything()) return false;
    result_.is_sampled = !interpreter_.sample.empty();
    if (const std::optional<Fault>& fault = trial.expected().fault) {
      const std::string why = why_not_comparable(*fault);
      if (observed_.outcome.finished()) result_.why_skipped = why;
      if (!why.empty()) return true;
    }
    Judgement judgement = trial.first_judgement();
    take(judgement, trial.expected(), trial.actual());
    const bool is_open = judgement.verdict == kMiscompile || judgement.verdict == kGpuFault;
    if (!is_open && (!is_fine(judgement.verdict) || trial.expected().departures.empty())) return true;
    Result meanwhile = result_;
    if (judgement.verdict == kMiscompile && trial.threads_communicate()) {
      meanwhile.why_skipped =
          "its results differ, as the order of its atomics may explain, but that took too long to test";
      meanwhile.needs_gpu = false;
    }
    progress_(meanwhile);
    judgement = trial.full_judgement();
    take(judgement, judgement.expected, judgement.actual);
    progress_(result_);
    return true;
  }

  void take(const Judgement& judgement, const Outcome& expected, const Outcome& actual) {
    result_.why_skipped.clear();
    result_.verdict = judgement.verdict;
    result_.reason = judgement.reason;
    result_.needs_gpu = judgement.verdict == kMiscompile;
    result_.details = details_of(judgement.comparison, judgement.expected, judgement.actual);
    if (judgement.expected.finished()) result_.details += indented(judgement.expected.message);
    for (const std::string& line : DepartureNotices().lines_for(judgement.expected.departures))
      result_.details += indented(line);
    if (!options_.gathers_evidence) return;
    result_.evidence = report::evidence_of(judgement, launch_, expected, actual);
    result_.files = is_fine(judgement.verdict) ? std::vector<PtxFile>() : launch_.files;
    needs_sanitizer_ = report::needs_sanitizer(judgement);
  }

  /// Nothing if the fault is the kernel's own, and not for want of something that the snapshot lacks.
  std::string why_not_comparable(const Fault& fault) const {
    if (fault.kind == FaultKind::kUnimplemented)
      return fmt::format("{} is not implemented: {}", line_named(fault), fault.stack.front().instruction);
    if (fault.kind == FaultKind::kBadFunctionAddress && calls_indirectly_)
      return "it calls through a pointer in memory";
    if (fault.kind == FaultKind::kIllegalInstruction && contains(fault.message, "tensor map"))
      return "it uses a tensor map that an earlier kernel made";
    if (!observed_.outcome.finished()) return "";
    if (fault.kind != FaultKind::kOutOfBounds || !fault.global_address) return "";
    for (size_t i = 0; i < launch_.buffers.size(); ++i) {
      const uint64_t from_start = *fault.global_address + kOverrunBytes - observed_.addresses[i];
      if (from_start < launch_.buffers[i].data.size() + 2 * kOverrunBytes) return "";
    }
    // A variable is elsewhere on the interpreter.
    if (contains(fault.message, "variable '")) return "";
    return "it uses memory that no plain pointer leads to";
  }

  bool is_fused_otherwise(Gpu& gpu) const {
    const std::optional<Launch> pinned = with_rounding_pinned(launch_, *program_);
    if (!pinned) return false;
    Outcome outcome = gpu.run(*pinned, {.ptxas = options_.judge.ptxas});
    if (!outcome.finished()) return false;
    const Trial unfused(*pinned, compile(pinned->files),
                        modeling(faced_compiler(gpu, options_.judge.ptxas), interpreter_), std::move(outcome));
    return (is_fine(unfused.first_judgement().verdict) || is_fine(unfused.full_judgement().verdict)) &&
           Trial(launch_, program_, interpreter_, actual(launch_)).differs_by_rounding();
  }

  void store() {
    if (!result_.stored.empty()) return;
    try {
      capture::CaseFolder folder(options_.capture.empty() ? options_.mismatches : options_.capture);
      result_.stored = folder.add({launch_, observed_.warnings}, observed_.title, observed_.compiler).string();
      record();
    } catch (const BadInput& error) {
      result_.problem = error.what();
    }
  }

  void record() const {
    uint64_t changed = 0;
    for (size_t i = 0; i < launch_.buffers.size(); ++i)
      changed += std::ranges::count(observed_.changes, i, &Change::buffer) != 0 ? launch_.buffers[i].data.size() : 0;
    // What the kernel printed went to the program's output.
    if (observed_.outcome.status == Outcome::Status::kTimedOut || changed > kMostRecordedBytes || calls_printf_) return;
    const Launch stored = prepare(read_case(result_.stored));
    write_recording(recording_of(result_.stored), stored, actual(stored), observed_.compiler);
  }

  ObservedLaunch observed_;
  Launch& launch_;
  const CheckOptions& options_;
  Result result_;
  const Progress& progress_;
  InterpreterOptions interpreter_;
  std::shared_ptr<const ir::Program> program_;
  bool calls_indirectly_ = false;
  bool calls_printf_ = false;
  bool needs_sanitizer_ = false;
};

}  // namespace

void check(ObservedLaunch observed, const CheckOptions& options, const Progress& progress) {
  LaunchChecker(std::move(observed), options, {}, progress).check();
}

void check_on_gpu(ObservedLaunch observed, const CheckOptions& options, Gpu& gpu, Result result,
                  const Progress& progress) {
  LaunchChecker(std::move(observed), options, std::move(result), progress).check_on_gpu(gpu);
}

}  // namespace ptxrun::crosscheck
