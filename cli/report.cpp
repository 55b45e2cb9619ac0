#include "cli/report.h"

#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "interp/launch/values.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

using Kind = Comparison::Kind;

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
  Json json = {{"kind", name_of(difference.kind)}};
  if (difference.names_an_instruction()) {
    json.update({{"file", difference.file},
                 {"line", difference.line},
                 {"instruction", difference.instruction},
                 {"block", to_json(difference.block)},
                 {"thread", to_json(difference.thread)},
                 {"execution", difference.execution}});
  }
  if (difference.kind == FirstDifference::Kind::kValue) {
    json.update({{"register", difference.reg},
                 {"interpreter", format_bits(difference.type, difference.expected)},
                 {"gpu", format_bits(difference.type, difference.actual)}});
  }
  if (difference.kind == FirstDifference::Kind::kHidden) json["note"] = "watching hides the bug";
  if (!difference.note.empty()) json["note"] = difference.note;
  return json;
}

}  // namespace

Report::Report(const Flags& flags, std::string_view command)
    : flags_(flags), suite_(fmt::format("ptxrun.{}", command)) {}

void Report::add(const std::string& name, const Judgement& judgement) {
  if (!judgement.actual.device.empty()) device_ = judgement.actual.device;
  if (judgement.verdict == Verdict::kNotImplemented) {
    add_not_implemented(name, judgement.reason);
  } else {
    Entry entry{name_of(judgement.comparison.kind), is_fine(judgement.verdict) ? kFine : kFinding,
                details_of(judgement.comparison, judgement.expected, judgement.actual), judgement.summary()};
    if (judgement.verdict != Verdict::kAgreement) entry.conclusions = "  diagnosis: " + entry.summary + '\n';
    if (judgement.first_difference) entry.conclusions += to_string(*judgement.first_difference);
    add(name, entry);
    add_to_json(judgement.comparison, judgement.expected);
  }
  Json& json = cases_.back();
  json.update({{"diagnosis", name_of(judgement.verdict)},
               {"summary", judgement.summary()},
               {"levels", Json::object()},
               {"failing_levels", judgement.failing_levels()}});
  for (const auto& [level, diagnosis] : judgement.levels) json["levels"][std::to_string(level)] = name_of(diagnosis);
  if (!judgement.reason.empty()) json["reason"] = judgement.reason;
  if (judgement.first_difference) json["first_difference"] = json_of(*judgement.first_difference);
}

void Report::add(const std::string& name, const Comparison& comparison, const Outcome& ours, const Outcome& recorded) {
  if (!recorded.device.empty()) device_ = recorded.device;
  if (status_of(ours) == kCannotRunHere) return add_not_implemented(name, trim(ours.message));
  const bool fine = comparison.kind == Kind::kAgree || comparison.kind == Kind::kBothFault;
  add(name,
      Entry{name_of(comparison.kind), fine ? kFine : kFinding, fine ? "" : details_of(comparison, ours, recorded)});
  add_to_json(comparison, ours);
}

void Report::add_not_implemented(const std::string& name, std::string_view reason) {
  add(name, Entry{"not implemented", kCannotRunHere, fmt::format("  {}\n", reason), std::string(reason)});
}

void Report::add(const std::string& name, const Entry& entry) {
  using enum JunitCase::Result;
  const auto& [verdict, status, details, summary, conclusions] = entry;
  if (status == kFine) ++(details.empty() ? agreeing_ : allowed_);
  if (status != kFine && status_ != kFinding) status_ = status;
  cases_.push_back({{"case", name}, {"verdict", verdict}, {"details", details}});
  if (!flags_.json) std::cout << name << ": " << verdict << '\n' << details << conclusions << std::flush;

  const auto now = std::chrono::steady_clock::now();
  const JunitCase::Result result = status == kFine ? kPassed : status == kFinding ? kFailed : kSkipped;
  junit_cases_.push_back({name, result, std::string(verdict), summary.empty() ? std::string(verdict) : summary,
                          details + conclusions, Seconds(now - std::exchange(case_start_, now)).count()});
}

void Report::add_to_json(const Comparison& comparison, const Outcome& ours) {
  cases_.back()["differences"] = differences_of(comparison);
  if (ours.fault) cases_.back()["fault"] = to_json(*ours.fault);
}

ExitStatus Report::finish(const Json& more) {
  if (!flags_.junit.empty()) write_file(flags_.junit, junit_report(suite_, junit_cases_));
  if (flags_.json) {
    Json json = more;
    json.update({{"status", status_ == kFine      ? "ok"
                            : status_ == kFinding ? "finding"
                                                  : "cannot run here"},
                 {"device", device_},
                 {"cases", cases_}});
    print_json(json);
  } else {
    std::cout << fmt::format("{} of {} agree{}{}\n", agreeing_, cases_.size(),
                             device_.empty() ? "" : " with " + device_,
                             allowed_ == 0 ? "" : fmt::format("; {} with an allowed difference", allowed_));
  }
  return status_;
}

}  // namespace ptxrun::cli
