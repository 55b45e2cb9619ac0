// diff and replay: the interpreter against a GPU, present or recorded.
#include <fmt/format.h>

#include <iostream>

#include "cli/cases.h"
#include "cli/output.h"
#include "gpu/comparison.h"
#include "gpu/gpu.h"
#include "gpu/recording.h"
#include "launch/values.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

using Verdict = Comparison::Verdict;

Json differences_of(const Comparison& comparison) {
  Json buffers = Json::array();
  for (const auto& [buffer, count, first] : comparison.buffers) {
    Json elements = Json::array();
    for (const BufferDifference::Element& element : first) {
      elements.push_back({{"index", element.index},
                          {"interpreter", format_bits(buffer->type, element.interpreter)},
                          {"gpu", format_bits(buffer->type, element.gpu)}});
    }
    buffers.push_back({{"buffer", buffer->name}, {"count", count}, {"first", std::move(elements)}});
  }
  return buffers;
}

/// Reports each case as it is compared, and sums up.
class Report {
 public:
  explicit Report(const Flags& flags) : flags_(flags) {}

  void add(const NamedCase& named, const Launch& launch, Device& gpu, bool faults_are_findings) {
    const Outcome theirs = gpu.run(launch);
    Outcome ours;
    try {
      ours = interpreter_for(flags_).run(launch);
    } catch (const CannotRunHere& error) {
      return add(named, "not implemented", kCannotRunHere, fmt::format("  {}\n", error.what()));
    }
    if (!theirs.device.empty()) device_ = theirs.device;
    if (status_of(ours) == kCannotRunHere) return add(named, "not implemented", kCannotRunHere, "  " + ours.message);
    const Comparison comparison = compare(launch, ours, theirs);
    const bool fine =
        comparison.verdict == Verdict::kAgree || (comparison.verdict == Verdict::kBothFault && !faults_are_findings);
    add(named, name_of(comparison.verdict), fine ? kFine : kFinding, fine ? "" : details_of(comparison, ours, theirs));
    cases_.back()["differences"] = differences_of(comparison);
    if (ours.fault) cases_.back()["fault"] = to_json(*ours.fault);
  }

  ExitStatus finish() {
    if (flags_.json) {
      print_json({{"status", status_ == kFine      ? "ok"
                             : status_ == kFinding ? "finding"
                                                   : "cannot run here"},
                  {"device", device_},
                  {"cases", cases_}});
    } else {
      std::cout << fmt::format("{} of {} agree{}\n", agreeing_, cases_.size(),
                               device_.empty() ? "" : " with " + device_);
    }
    return status_;
  }

 private:
  void add(const NamedCase& named, std::string_view verdict, ExitStatus status, const std::string& details) {
    if (status == kFine) ++agreeing_;
    if (status != kFine && status_ != kFinding) status_ = status;
    cases_.push_back({{"case", named.name()}, {"verdict", verdict}, {"details", details}});
    if (!flags_.json) std::cout << named.name() << ": " << verdict << '\n' << details << std::flush;
  }

  const Flags& flags_;
  Json cases_ = Json::array();
  std::string device_;
  size_t agreeing_ = 0;
  ExitStatus status_ = kFine;
};

}  // namespace

ExitStatus diff(const Flags& flags) {
  Gpu gpu = gpu_for(flags);
  Report report(flags);
  for (const NamedCase& named : cases_of(flags)) {
    Launch launch = prepare(named.launch);
    verify(launch);
    report.add(named, launch, gpu, true);
  }
  return report.finish();
}

ExitStatus replay(const Flags& flags) {
  Report report(flags);
  for (const NamedCase& named : cases_of(flags)) {
    if (named.file.empty()) throw BadInput(fmt::format("{} is not a case file or a folder", named.name()));
    Recording recording(recording_of(named.file));
    report.add(named, prepare(named.launch), recording, false);
  }
  return report.finish();
}

}  // namespace ptxrun::cli
