#include "gpu/verdict/log_comparison.h"

#include <algorithm>
#include <unordered_map>

namespace ptxrun {
namespace {

using ValuesByProbe = std::unordered_map<uint32_t, std::vector<uint64_t>>;

ValuesByProbe by_probe(const ThreadLog& log) {
  ValuesByProbe values;
  for (const auto& [probe, value] : log.entries) values[probe].push_back(value);
  return values;
}

}  // namespace

std::optional<LogDifference> compare_logs(std::span<const Probe> probes, const ThreadLog& expected,
                                          std::span<const ThreadLog> others, const ThreadLog& actual) {
  ValuesByProbe reference = by_probe(expected);
  std::vector<ValuesByProbe> correct_runs(others.size());
  std::ranges::transform(others, correct_runs.begin(), by_probe);
  // The number of executions varies in a loop that waits for another thread.
  const auto is_comparable = [&](const ThreadLog::Entry& entry) {
    return std::ranges::all_of(
        correct_runs, [&](ValuesByProbe& run) { return run[entry.probe].size() == reference[entry.probe].size(); });
  };
  std::unordered_map<uint32_t, uint32_t> executions;
  std::optional<LogDifference> last_branch;
  auto theirs = actual.entries.begin();
  for (size_t position = 0; position < expected.entries.size(); ++position) {
    const ThreadLog::Entry& ours = expected.entries[position];
    if (!is_comparable(ours)) continue;
    theirs = std::find_if(theirs, actual.entries.end(), is_comparable);
    const bool has_ended = theirs == actual.entries.end();
    if (has_ended && actual.length > actual.entries.size()) break;

    const Probe& probe = probes[ours.probe];
    LogDifference here{LogDifference::Kind::kPath, position, 0, &probe, ++executions[ours.probe], ours.value};
    if (has_ended || theirs->probe != ours.probe) return last_branch.value_or(here);
    here.actual = (theirs++)->value;
    const auto is_same_in = [&](ValuesByProbe& run) { return run[ours.probe][here.execution - 1] == ours.value; };
    if (here.actual != here.expected && std::ranges::all_of(correct_runs, is_same_in)) {
      const bool is_computed = probe.instruction->effects().is_pure(Effect::kCarryIn, Effect::kCarryOut);
      here.kind = is_computed ? LogDifference::Kind::kComputed : LogDifference::Kind::kReceived;
      return here;
    }
    last_branch = probe.reg == nullptr ? std::optional(here) : std::nullopt;
  }
  const bool goes_on =
      expected.length == expected.entries.size() && std::any_of(theirs, actual.entries.end(), is_comparable);
  return goes_on ? last_branch : std::nullopt;
}

}  // namespace ptxrun
