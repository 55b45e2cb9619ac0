#include "interp/sanitize/provenance/possible_origins.h"

#include <deque>

namespace ptxrun::sanitize::provenance {
namespace {

/// Whether an address can be known to lie in local or shared memory.
bool may_be_followed(const PossibleOrigins& address, const Objects& objects) {
  if (!is_object(address.object)) return address.has_object();
  return objects[address.object].is_local() || objects[address.object].is_shared();
}

bool has_address(const PossibleOrigins& origins) { return origins.has_object() || origins.has_mixed; }

// These three follow sum_of(), difference_of() and scramble_of(), for all pairs at once.
PossibleOrigins sums_of(const PossibleOrigins& a, const PossibleOrigins& b) {
  PossibleOrigins sums{.has_mixed = has_address(a) && has_address(b)};
  if (a.has_number) sums.add(b);
  if (b.has_number) sums.add(a);
  sums.has_number = a.has_number && b.has_number;
  sums.has_unknown &= sums.has_number;
  sums.is_rounded = a.is_rounded || b.is_rounded;
  sums.is_distance = a.is_distance || b.is_distance;
  return sums;
}

PossibleOrigins differences_of(const PossibleOrigins& a, const PossibleOrigins& b) {
  PossibleOrigins differences = b.has_number ? a : PossibleOrigins();
  const bool may_differ =
      a.has_number || a.has_mixed || (a.has_object() && (a.object != b.object || a.object == kMixed));
  differences.has_mixed |= b.has_mixed || (b.has_object() && may_differ) || (a.has_object() && b.has_unknown);
  differences.has_number |= a.has_object() && b.has_object();
  differences.is_rounded = a.is_rounded || b.is_rounded;
  differences.is_distance |= b.is_distance || (is_object(a.object) && is_object(b.object) && a.object != b.object &&
                                               !a.has_number && !b.has_number);
  return differences;
}

PossibleOrigins scrambles_of(const PossibleOrigins& a, const PossibleOrigins& b) {
  return {.has_number = a.has_number && b.has_number,
          .has_mixed = has_address(a) || has_address(b),
          .is_distance = a.is_distance || b.is_distance};
}

PossibleOrigins result_of(const Flow& flow, const std::vector<PossibleOrigins>& possible, Node unknown,
                          const Objects& objects) {
  PossibleOrigins a = possible[flow.a];
  PossibleOrigins b = possible[flow.b];
  switch (flow.rule) {
    case Rule::kRound:
    case Rule::kLowBits: a.is_rounded = true; return a;
    case Rule::kAdd: return sums_of(a, b);
    case Rule::kSubtract: return differences_of(a, b);
    case Rule::kScramble: return scrambles_of(a, b);
    case Rule::kSelect: a.add(b); return a;
    case Rule::kLoad:
      if (!may_be_followed(a, objects)) return possible[unknown];
      b.add(possible[unknown]);
      b.is_passed = true;
      return b;
    case Rule::kStore: return may_be_followed(a, objects) ? b : PossibleOrigins();
    default: a.is_passed |= flow.callee != nullptr; return a;
  }
}

std::vector<PossibleOrigins> solve(const Flows& flows, const Objects& objects, const PossibleOrigins& unknown) {
  std::vector<PossibleOrigins> possible(flows.owners.size());
  possible[kNumber].has_number = true;
  possible[kMixed].has_mixed = true;
  for (Node node = kMixed + 1; node < objects.end(); ++node) possible[node].object = static_cast<Origin>(node);
  possible[flows.unknown] = unknown;

  std::vector<std::vector<const Flow*>> readers(possible.size());
  std::deque<const Flow*> pending;
  for (const Flow& flow : flows.all) {
    for (const Node input : {flow.a, flow.b}) {
      if (input > flows.unknown) readers[input].push_back(&flow);
    }
    pending.push_back(&flow);
  }
  for (; !pending.empty(); pending.pop_front()) {
    const Flow& flow = *pending.front();
    const PossibleOrigins before = possible[flow.to];
    possible[flow.to].add(result_of(flow, possible, flows.unknown, objects));
    if (possible[flow.to] != before) pending.insert(pending.end(), readers[flow.to].begin(), readers[flow.to].end());
  }
  return possible;
}

}  // namespace

void PossibleOrigins::add(const PossibleOrigins& other) {
  if (other.has_object()) object = has_object() && object != other.object ? kMixed : other.object;
  has_number |= other.has_number;
  has_mixed |= other.has_mixed;
  has_unknown |= other.has_unknown;
  is_rounded |= other.is_rounded;
  is_distance |= other.is_distance;
  is_passed |= other.is_passed;
}

std::optional<Origin> PossibleOrigins::settled() const {
  if (object == kMixed || int{has_object()} + int{has_number} + int{has_mixed} > 1) return std::nullopt;
  return has_mixed ? kMixed : object;
}

std::vector<PossibleOrigins> find_possible_origins(const Flows& flows, const Objects& objects) {
  std::vector<PossibleOrigins> possible = solve(flows, objects, {.has_number = true, .has_unknown = true});
  // Once the distance between two objects is in memory, any load may bring it back.
  if (std::ranges::any_of(flows.stored, [&](Node node) { return possible[node].is_distance; }))
    possible = solve(flows, objects, {.has_mixed = true});
  return possible;
}

}  // namespace ptxrun::sanitize::provenance
