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

/// What all the right runs have in common.
class Consensus {
 public:
  Consensus(const ThreadLog& expected, std::span<const ThreadLog> others) : expected_(by_probe(expected)) {
    for (const ThreadLog& other : others) others_.push_back(by_probe(other));
  }

  /// False in a loop that waits for another thread.
  bool on_count(uint32_t probe) {
    return std::ranges::all_of(others_,
                               [&](ValuesByProbe& other) { return other[probe].size() == expected_[probe].size(); });
  }
  bool on_value(uint32_t probe, size_t index) {
    return std::ranges::all_of(others_,
                               [&](ValuesByProbe& other) { return other[probe][index] == expected_[probe][index]; });
  }

 private:
  ValuesByProbe expected_;
  std::vector<ValuesByProbe> others_;
};

bool receives(const ir::Instruction& instruction) {
  const auto is_address = [](const ir::Operand& operand) {
    return operand.form->kind == isa::OperandForm::Kind::kAddress;
  };
  return instruction.is_call() || std::ranges::any_of(instruction.operands, is_address) ||
         is_one_of(name_of(instruction.mnemonic->family()), {"warp", "barrier", "matrix", "wmma", "wgmma"});
}

}  // namespace

std::optional<Departure> first_departure(std::span<const Probe> probes, const ThreadLog& expected,
                                         std::span<const ThreadLog> others, const ThreadLog& actual) {
  Consensus consensus(expected, others);
  const auto is_comparable = [&](const ThreadLog::Entry& entry) { return consensus.on_count(entry.probe); };
  std::unordered_map<uint32_t, uint32_t> executions;
  std::optional<Departure> last_branch;
  auto theirs = actual.entries.begin();
  for (size_t position = 0; position < expected.entries.size(); ++position) {
    const ThreadLog::Entry& ours = expected.entries[position];
    if (!is_comparable(ours)) continue;
    theirs = std::find_if(theirs, actual.entries.end(), is_comparable);
    const bool has_ended = theirs == actual.entries.end();
    if (has_ended && actual.length > actual.entries.size()) break;

    const Probe& probe = probes[ours.probe];
    Departure here{Departure::Kind::kPath, position, 0, &probe, ++executions[ours.probe], ours.value};
    if (has_ended || theirs->probe != ours.probe) return last_branch.value_or(here);
    here.actual = (theirs++)->value;
    if (here.actual != here.expected && consensus.on_value(ours.probe, here.execution - 1)) {
      here.kind = receives(*probe.instruction) ? Departure::Kind::kReceived : Departure::Kind::kComputed;
      return here;
    }
    last_branch = probe.reg == nullptr ? std::optional(here) : std::nullopt;
  }
  const bool goes_on =
      expected.length == expected.entries.size() && std::any_of(theirs, actual.entries.end(), is_comparable);
  return goes_on ? last_branch : std::nullopt;
}

}  // namespace ptxrun
