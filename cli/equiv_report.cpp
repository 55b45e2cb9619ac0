#include "cli/equiv_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/equiv_command.h"
#include "equiv/enumeration.h"
#include "interp/launch/values.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

using equiv::Item;
using equiv::kSides;
using equiv::letter_of;

std::string element_name(const Item& item, size_t index) {
  return item.count == 1 ? item.name : fmt::format("{}[{}]", item.name, index);
}

std::string type_of_item(const Item& item) {
  return fmt::format("{}{}", isa::name_of(item.type), item.count == 1 ? "" : fmt::format("[{}]", item.count));
}

/// "x = 3 (0x00000003)", or for an array the shortest of several forms.
std::string describe_item(const Item& item, const Bytes& data) {
  constexpr size_t kMostListed = 32;
  constexpr size_t kMostExceptions = 8;
  constexpr size_t kShortestRun = 5;
  const auto at = [&](size_t i) { return element_of(item.type, data, i); };
  if (item.count == 1) return fmt::format("{} = {}", item.name, describe_value(item.type, at(0)));
  const Uint128 usual = item.count > 2 && at(1) == at(item.count - 1) ? at(1) : at(0) == at(item.count / 2) ? at(0) : 0;
  std::vector<std::string> words;
  for (size_t i = 0; i < item.count && words.size() <= kMostExceptions; ++i) {
    if (at(i) != usual) words.push_back(fmt::format("{}[{}] = {}", item.name, i, describe_value(item.type, at(i))));
  }
  if (item.count > kMostExceptions && words.size() <= std::min(kMostExceptions, item.count / 4)) {
    return fmt::format("{} = {} in all {} elements{}{}", item.name, format_value(item.type, usual), item.count,
                       words.empty() ? "" : " but ", fmt::join(words, ", "));
  }
  words.clear();
  size_t next = 0;
  while (next < item.count && words.size() < kMostListed) {
    size_t run = 1;
    while (next + run < item.count && at(next + run) == at(next)) ++run;
    words.push_back(format_value(item.type, at(next)));
    if (run >= kShortestRun) words.back() += fmt::format(" ({} times)", run);
    next += run >= kShortestRun ? run : 1;
  }
  return fmt::format("{} = [{}{}]", item.name, fmt::join(words, ", "), next < item.count ? ", ..." : "");
}

std::string describe_fault(const Fault& fault) {
  const std::string thread =
      fault.kernel.empty() ? ""
                           : fmt::format(", block {}, thread {}", coordinates(fault.block), coordinates(fault.thread));
  return fmt::format("{}{}: {}: {}", own_place_of(fault), thread, name_of(fault.kind),
                     split_once(fault.message, '\n').first);
}

std::string inputs_counted(uint64_t count) { return fmt::format("{} input{}", count, count == 1 ? "" : "s"); }

std::string_view word_for(equiv::Dependence dependence) {
  return dependence == equiv::Dependence::kSchedule ? "the order of threads" : "a value that PTX leaves undefined";
}

Json item_to_json(const Item& item, const Bytes& data) {
  constexpr size_t kMostWritten = 1 << 16;
  std::vector<Uint128> elements(std::min(item.count, kMostWritten));
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = element_of(item.type, data, i);
  return values_to_json(item.type, elements);
}

class SearchReport {
 public:
  SearchReport(const Flags& flags, const equiv::Request& request, const equiv::Pair& pair,
               const equiv::SearchResult& result)
      : flags_(flags),
        request_(request),
        pair_(pair),
        result_(result),
        tally_(result.tally),
        total_(equiv::count_combinations(pair.inputs)) {}

  void require_comparison() const {
    if (result_.counterexample || tally_.has_compared) return;
    throw BadInput(fmt::format("nothing could be compared in {}:\n  {}", inputs_counted(tally_.tried),
                               fmt::join(notes(), "\n  ")));
  }

  std::string text() const {
    std::vector<std::string> lines = result_.counterexample ? counterexample_lines() : agreement_lines();
    for (const std::string& note : notes()) lines.push_back("note: " + note);
    if (result_.counterexample) lines.push_back("to reproduce: " + command());
    return fmt::format("{}\n", fmt::join(lines, "\n  "));
  }

  Json json() const {
    Json report = {{"status", name_of(result_.counterexample ? kFinding : kFine)},
                   {"summary", headline()},
                   {"equivalent", is_proof()},
                   {"exhaustive", result_.is_exhaustive()},
                   {"tried", tally_.tried},
                   {"total", total_ ? Json(*total_) : Json()},
                   {"seed", flags_.seed.value_or(0)},
                   {"inputs", Json::array()},
                   {"outputs", Json::array()}};
    const auto described = [](const Item& item) {
      return Json{{"name", item.name}, {"type", isa::name_of(item.type)}, {"count", item.count}};
    };
    for (const equiv::Input& input : pair_.inputs) {
      report["inputs"].push_back(described(input));
      report["inputs"].back()["range"] = input.free_elements() == 0 ? "fixed" : input.domain.text();
    }
    for (const equiv::Output& output : pair_.outputs) report["outputs"].push_back(described(output));
    if (result_.counterexample) {
      report["counterexample"] = counterexample_json();
    } else {
      report.update({{"failed_on_both", tally_.failed},
                     {"undefined", tally_.undefined.has_value()},
                     {"most_ulps", tally_.most_ulps},
                     {"greatest_distance", tally_.greatest_distance}});
    }
    report["notes"] = notes();
    return report;
  }

 private:
  bool is_proof() const {
    return result_.is_exhaustive() && pair_.can_be_proved && tally_.failed == 0 && !tally_.undefined &&
           !tally_.violations[0] && !tally_.violations[1];
  }

  std::string command() const { return command_to_reproduce(flags_, request_, pair_, result_.counterexample->inputs); }

  std::string headline() const {
    if (result_.counterexample) {
      if (result_.differs_on_given && pair_.is_of_launches)
        return "counterexample: the given arguments show a difference";
      return fmt::format("counterexample, after {}", inputs_counted(tally_.tried));
    }
    if (result_.is_exhaustive() && tally_.tried == 1) return "no difference on the one input that was given";
    if (is_proof()) {
      const bool is_exact = tally_.most_ulps == 0 && tally_.greatest_distance == 0;
      return fmt::format("equivalent{}: tried all {}", is_exact ? "" : " within the tolerance",
                         inputs_counted(*total_));
    }
    if (result_.is_exhaustive()) return fmt::format("no difference found: tried all {}", inputs_counted(*total_));
    constexpr uint64_t kMostInDigits = uint64_t{1} << 32;
    const std::string total = total_ && *total_ <= kMostInDigits
                                  ? fmt::to_string(*total_)
                                  : fmt::format("2^{:.0f}", equiv::bits_of_combinations(pair_.inputs));
    return fmt::format("no difference found: tried {} of {} inputs{}", tally_.tried, total,
                       result_.was_enumerating
                           ? ", in order"
                           : fmt::format(", from edges and random values (seed {})", flags_.seed.value_or(0)));
  }

  std::vector<std::string> describe_inputs(const equiv::Columns& values) const {
    std::vector<std::string> lines;
    for (size_t i = 0; i < pair_.inputs.size(); ++i) {
      const equiv::Input& input = pair_.inputs[i];
      if (!is_worth_showing(input, request_)) continue;
      lines.push_back(values[i] == input.original && input.count > 1 ? input.name + " as given"
                                                                     : describe_item(input, values[i]));
    }
    return lines;
  }

  /// Says which trial it is, with its values if they are short.
  std::string where(const equiv::Example& example) const {
    constexpr size_t kLongest = 160;
    const std::string values = fmt::format("{}", fmt::join(describe_inputs(example.inputs), ", "));
    return values.empty() || values.size() > kLongest ? fmt::format("input {}", example.number + 1) : values;
  }

  std::string_view output_in(const equiv::Example& example) const {
    return example.output < pair_.outputs.size() ? std::string_view(pair_.outputs[example.output].name)
                                                 : "the printed text";
  }

  std::vector<std::string> agreement_lines() const {
    std::vector<std::string> lines = {headline()};
    std::vector<std::string> varied;
    for (const equiv::Input& input : pair_.inputs) {
      if (input.free_elements() == 0) continue;
      varied.push_back(fmt::format("{} ({}{}{})", input.name, type_of_item(input),
                                   input.domain.is_everything() ? "" : ", ",
                                   input.domain.is_everything() ? "" : input.domain.text()));
    }
    if (!varied.empty()) lines.push_back(fmt::format("varied: {}", fmt::join(varied, ", ")));
    std::vector<std::string> compared;
    compared.reserve(pair_.outputs.size());
    for (const Item& output : pair_.outputs)
      compared.push_back(fmt::format("{} ({})", output.name, type_of_item(output)));
    if (!compared.empty()) lines.push_back(fmt::format("compared: {}", fmt::join(compared, ", ")));
    if (const auto& example = tally_.with_most_ulps) {
      lines.push_back(fmt::format("greatest difference: {} ulp{} in {}, for {}", tally_.most_ulps,
                                  tally_.most_ulps == 1 ? "" : "s", output_in(*example), where(*example)));
    }
    if (const auto& example = tally_.with_greatest_distance) {
      lines.push_back(fmt::format("greatest absolute difference: {:.3g} in {}, for {}", tally_.greatest_distance,
                                  output_in(*example), where(*example)));
    }
    return lines;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes = pair_.notes;
    const auto is_float = [](const Item& item) { return equiv::float_format_of(item.type).has_value(); };
    if ((flags_.equiv.ulps != 0 || flags_.equiv.distance != 0) && std::ranges::none_of(pair_.outputs, is_float))
      notes.emplace_back(
          "the tolerance has no effect, since no result is known to be a float; --type NAME=f32 says so");
    // What else came up before a counterexample depends on the number of cores.
    if (result_.counterexample) return notes;
    if (tally_.failure) {
      notes.push_back(fmt::format("neither side finished on {}, such as {}\n    A: {}\n    B: {}",
                                  inputs_counted(tally_.failed), where(*tally_.failure),
                                  describe_fault(tally_.faults[0]), describe_fault(tally_.faults[1])));
      if (tally_.faults[0].kind == FaultKind::kStepLimit) notes.back() += "\n    --max-steps raises the limit";
    }
    if (const auto& example = tally_.undefined) {
      const auto [a, b] = example->is_undefined;
      notes.push_back(fmt::format("on some inputs, {} is undefined or subject to a race in {}, as for {}",
                                  output_in(*example),
                                  a && b ? "both A and B"
                                  : a    ? "A"
                                         : "B",
                                  where(*example)));
    }
    for (const size_t side : kSides) {
      if (!tally_.violations[side]) continue;
      notes.push_back(fmt::format("{} relies on what PTX does not promise, and faults with other choices: {}",
                                  letter_of(side), describe_fault(*tally_.violations[side])));
    }
    if (const auto& example = tally_.other_nan) {
      notes.push_back(fmt::format("{} has NaNs with different bits, as for {}; --exact-nans tells them apart",
                                  output_in(*example), where(*example)));
    }
    if (!result_.was_enumerating && !tally_.failure && !flags_.equiv.samples && total_ && *total_ <= uint64_t{1} << 36)
      notes.emplace_back("--exhaustive tries every input");
    if (result_.stop == equiv::SearchResult::Stop::kOutOfTime)
      notes.emplace_back("the search ran out of time; --time gives it more");
    if (result_.stop == equiv::SearchResult::Stop::kTooManyFailures)
      notes.emplace_back("the search stopped, since too many inputs fault or run too long; --input can exclude them");
    return notes;
  }

  void add_mismatch(const equiv::Counterexample::Mismatch& mismatch, std::vector<std::string>& lines) const {
    const Item& output = pair_.outputs[mismatch.output];
    const auto& runs = result_.counterexample->runs;
    if (mismatch.count > mismatch.first.size())
      lines.push_back(fmt::format("{}: {} of {} elements differ", output.name, mismatch.count, output.count));
    for (const size_t index : mismatch.first) {
      const auto a = static_cast<uint64_t>(element_of(output.type, runs[0].outputs[mismatch.output], index));
      const auto b = static_cast<uint64_t>(element_of(output.type, runs[1].outputs[mismatch.output], index));
      const std::optional<equiv::Format> format = equiv::float_format_of(output.type);
      const std::optional<uint64_t> ulps = format && a != b ? equiv::ulps_between(*format, a, b) : std::nullopt;
      const std::string distance = !ulps        ? ""
                                   : *ulps == 0 ? "; --ignore-zero-sign allows this"
                                                : fmt::format(", {} ulp{} apart", *ulps, *ulps == 1 ? "" : "s");
      lines.push_back(fmt::format("{}: A {}, B {}{}", element_name(output, index), describe_value(output.type, a),
                                  describe_value(output.type, b), distance));
    }
  }

  std::vector<std::string> counterexample_lines() const {
    const equiv::Counterexample& found = *result_.counterexample;
    std::vector<std::string> lines = describe_inputs(found.inputs);
    lines.insert(lines.begin(), headline());
    for (const auto& mismatch : found.mismatches) add_mismatch(mismatch, lines);
    for (const size_t side : kSides) {
      const equiv::Run& run = found.runs[side];
      if (run.fault) lines.push_back(fmt::format("{}: {}", letter_of(side), describe_fault(*run.fault)));
      if (found.runs[1 - side].fault) {
        std::string line = fmt::format("{} finishes", letter_of(side));
        for (size_t i = 0; i < pair_.outputs.size() && !pair_.is_of_launches; ++i)
          line += (i == 0 ? ": " : ", ") + describe_item(pair_.outputs[i], run.outputs[i]);
        lines.push_back(std::move(line));
      }
      if (found.printed_differs) lines.push_back(fmt::format("{} prints {}", letter_of(side), printed_by(side)));
      if (found.dependence[side] != equiv::Dependence::kNone) {
        lines.push_back(fmt::format("{}'s result depends on {}, and {}'s does not", letter_of(side),
                                    word_for(found.dependence[side]), letter_of(1 - side)));
      }
    }
    if (std::ranges::any_of(found.runs, &equiv::Run::ran_out_of_steps))
      lines.emplace_back("if that side is only slow, raise --max-steps, or narrow the inputs with --input");
    return lines;
  }

  /// The text from the first line in which the sides differ, as a string literal.
  std::string printed_by(size_t side) const {
    constexpr size_t kLongest = 200;
    const auto& runs = result_.counterexample->runs;
    const std::string& text = runs[side].printed;
    const auto same = static_cast<size_t>(std::ranges::mismatch(text, runs[1 - side].printed).in1 - text.begin());
    const size_t start = std::string_view(text).substr(0, same).rfind('\n') + 1;
    return fmt::format("{}{}{}", start == 0 ? "" : "... ",
                       Json(text.substr(start, kLongest)).dump(-1, ' ', false, Json::error_handler_t::replace),
                       text.size() - start > kLongest ? " ..." : "");
  }

  Json counterexample_json() const {
    const equiv::Counterexample& found = *result_.counterexample;
    Json report = {{"inputs", Json::object()}};
    for (size_t i = 0; i < pair_.inputs.size(); ++i) {
      if (is_worth_showing(pair_.inputs[i], request_))
        report["inputs"][pair_.inputs[i].name] = item_to_json(pair_.inputs[i], found.inputs[i]);
    }
    for (const size_t side : kSides) {
      const equiv::Run& run = found.runs[side];
      Json described = {{"status", run.fault ? "fault" : "ok"}, {"printed", run.printed}};
      if (run.fault) described["fault"] = to_json(*run.fault);
      for (size_t i = 0; i < pair_.outputs.size() && !run.fault; ++i)
        described["results"][pair_.outputs[i].name] = item_to_json(pair_.outputs[i], run.outputs[i]);
      if (found.dependence[side] != equiv::Dependence::kNone)
        described["depends_on"] = found.dependence[side] == equiv::Dependence::kSchedule ? "schedule" : "undefined";
      report[side == 0 ? "a" : "b"] = std::move(described);
    }
    report["differences"] = Json::array();
    for (const auto& [output, count, first] : found.mismatches)
      report["differences"].push_back({{"name", pair_.outputs[output].name}, {"count", count}, {"first", first}});
    report["command"] = command();
    return report;
  }

  const Flags& flags_;
  const equiv::Request& request_;
  const equiv::Pair& pair_;
  const equiv::SearchResult& result_;
  const equiv::Tally& tally_;
  std::optional<uint64_t> total_;
};

}  // namespace

ExitStatus show_search(const Flags& flags, const equiv::Request& request, const equiv::Pair& pair,
                       const equiv::SearchResult& result) {
  const SearchReport report(flags, request, pair, result);
  report.require_comparison();
  if (flags.json) {
    print_json(report.json());
  } else {
    std::cout << report.text();
  }
  return result.counterexample ? kFinding : kFine;
}

}  // namespace ptxrun::cli
