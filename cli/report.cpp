#include "cli/report.h"

#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "interp/departure_notes.h"
#include "interp/isa/compilers.h"
#include "interp/launch/values.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

Json differences_of(const Comparison& comparison) {
  Json buffers = Json::array();
  for (const auto& [buffer, count, first, is_global] : comparison.buffers) {
    Json elements = Json::array();
    for (const BufferDifference::Element& element : first) {
      elements.push_back({{"index", element.index},
                          {"interpreter", format_bits(buffer->type, element.interpreter)},
                          {"gpu", format_bits(buffer->type, element.gpu)}});
    }
    buffers.push_back({{"buffer", buffer->name}, {"count", count}, {"first", std::move(elements)}});
    if (is_global) buffers.back()["global"] = true;
  }
  return buffers;
}

Json json_of(const FirstDifference& difference) {
  using enum FirstDifference::Kind;
  Json json = {{"kind", name_of(difference.kind)}};
  if (difference.kind == kValue || difference.kind == kPath) {
    json.update({{"file", difference.file},
                 {"line", difference.line},
                 {"instruction", difference.instruction},
                 {"block", to_json(difference.block)},
                 {"thread", to_json(difference.thread)},
                 {"execution", difference.execution},
                 {"source_frames", to_json(difference.source_frames)}});
  }
  if (difference.kind == kValue) {
    json.update({{"register", difference.reg},
                 {"interpreter", format_bits(difference.type, difference.expected)},
                 {"gpu", format_bits(difference.type, difference.actual)}});
  }
  if (difference.kind == kHidden) json["note"] = "watching hides the bug";
  if (!difference.note.empty()) json["note"] = difference.note;
  return json;
}

Json json_of(const std::string& name, const Judgement& judgement, const std::string& details) {
  Json json = {{"case", name},
               {"verdict", name_of(judgement.verdict)},
               {"summary", judgement.summary()},
               {"details", details},
               {"differences", differences_of(judgement.comparison)},
               {"levels", Json::object()},
               {"failing_levels", judgement.failing_levels()}};
  for (const auto& [level, verdict] : judgement.levels) json["levels"][std::to_string(level)] = name_of(verdict);
  if (judgement.expected.fault) json["fault"] = to_json(*judgement.expected.fault);
  if (!judgement.actual.finished()) json["gpu_error"] = judgement.actual.message;
  if (!judgement.reason.empty()) json["reason"] = judgement.reason;
  if (judgement.first_difference) json["first_difference"] = json_of(*judgement.first_difference);
  if (judgement.compiler) json["compiler"] = format_as(*judgement.compiler);
  if (!judgement.expected.departures.empty()) json["departures"] = to_json(judgement.expected.departures);
  return json;
}

}  // namespace

std::string conclusions_of(const Judgement& judgement) {
  return fmt::format("  summary: {}\n{}", judgement.summary(),
                     judgement.first_difference ? to_string(*judgement.first_difference) : "");
}

void Report::add(const std::string& name, const Judgement& judgement) {
  const bool is_implemented = judgement.verdict != Verdict::kNotImplemented;
  const ExitStatus status = is_fine(judgement.verdict) ? kFine : is_implemented ? kFinding : kCannotRunHere;
  const bool departs = judgement.verdict == Verdict::kDeparture;
  if (status == kFine) ++(judgement.verdict == Verdict::kAgreement || departs ? agreeing_ : allowed_);
  if (departs) ++departing_;
  if (status != kFine && status_ != kFinding) status_ = status;
  if (!judgement.actual.device.empty()) device_ = judgement.actual.device;

  const std::string verdict(name_of(judgement.verdict));
  const std::string summary = is_implemented ? judgement.summary() : judgement.reason;
  std::string lines = is_implemented ? details_of(judgement.comparison, judgement.expected, judgement.actual)
                                     : fmt::format("  {}\n", judgement.reason);
  for (const std::string& line : DepartureNotices().lines_for(judgement.expected.departures))
    lines += fmt::format("  {}\n", line);
  cases_.push_back(json_of(name, judgement, lines));
  if (is_implemented && summary != verdict) lines += conclusions_of(judgement);
  if (!flags_.json) std::cout << name << ": " << verdict << '\n' << lines << std::flush;

  using enum JunitCase::Result;
  const JunitCase::Result result = status == kFine ? kPassed : status == kFinding ? kFailed : kSkipped;
  const auto now = std::chrono::steady_clock::now();
  junit_cases_.push_back(
      {name, result, verdict, summary, lines, Seconds(now - std::exchange(case_start_, now)).count()});
}

ExitStatus Report::finish(Json json) {
  if (!flags_.junit.empty()) write_file(flags_.junit, junit_report(suite_, junit_cases_));
  if (flags_.json) {
    json.update({{"status", name_of(status_)}, {"device", device_}, {"cases", cases_}});
    print_json(json);
  } else {
    std::cout << fmt::format(
        "{} of {} agree{}{}{}\n", agreeing_, cases_.size(), device_.empty() ? "" : " with " + device_,
        allowed_ == 0 ? "" : fmt::format("; {} with an allowed difference", allowed_),
        departing_ == 0 ? "" : fmt::format("; in {} the compiler contradicts the manual", departing_));
  }
  return status_;
}

}  // namespace ptxrun::cli
