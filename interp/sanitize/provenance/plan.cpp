#include "interp/sanitize/provenance/plan.h"

#include "interp/sanitize/provenance/possible_origins.h"

namespace ptxrun::sanitize::provenance {
namespace {

/// By node: those that are not settled, and that an address depends on.
std::vector<bool> nodes_to_tag(const Flows& flows, const std::vector<PossibleOrigins>& possible) {
  std::vector<bool> is_tagged(possible.size());
  std::vector<Node> pending;
  const auto need = [&](Node node) {
    if (is_tagged[node] || possible[node].settled()) return;
    is_tagged[node] = true;
    pending.push_back(node);
  };
  for (const Addresses& each : flows.addresses) {
    for (const Node node : {each.accessed, each.to, each.from, each.mbarrier}) {
      if (possible[node].has_object()) need(node);
    }
  }
  if (pending.empty()) return is_tagged;

  std::vector<std::vector<const Flow*>> writers(possible.size());
  for (const Flow& flow : flows.all) writers[flow.to].push_back(&flow);
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    for (const Flow* flow : writers[node]) {
      if (flow->rule != Rule::kLoad && flow->rule != Rule::kStore) need(flow->a);
      if (flow->rule != Rule::kLoad) need(flow->b);
      // Memory is never settled, since not every load finds what was stored.
      if (flow->rule == Rule::kLoad && !is_tagged[flows.memory]) {
        is_tagged[flows.memory] = true;
        pending.push_back(flows.memory);
      }
    }
  }
  return is_tagged;
}

SharedRange shared_range_of(Origin origin, const Objects& objects, const machine::Kernel& kernel) {
  if (!is_object(origin) || !objects[origin].is_shared()) return {};
  const Object& object = objects[origin];
  const auto begin = static_cast<uint32_t>(object.address - kernel.shared_begin);
  return {begin, object.home == Object::Home::kDynamicShared ? UINT32_MAX : begin + static_cast<uint32_t>(object.size)};
}

}  // namespace

Plan::Plan(const machine::Kernel& kernel)
    : objects(kernel),
      plans_(1),
      indexes_(kernel.sites.size()),
      safe_ranges_(kernel.sites.size()),
      columns_(kernel.functions.size()) {
  const Flows flows(kernel, objects);
  const std::vector<PossibleOrigins> possible = find_possible_origins(flows, objects);
  const std::vector<bool> is_tagged = nodes_to_tag(flows, possible);

  std::vector<Holder> holders(possible.size());
  for (Node node = 0; node < holders.size(); ++node) {
    const machine::Code* const owner = flows.owners[node];
    holders[node] = {is_tagged[node] && owner != nullptr ? columns_[owner->number]++ : Holder::kSettled,
                     possible[node].settled().value_or(kMixed), possible[node].is_rounded, possible[node].has_unknown,
                     possible[node].is_passed};
  }
  unknown = holders[flows.unknown].origin;

  for (const machine::Site& site : kernel.sites) {
    const auto& [accessed, to, from, mbarrier] = flows.addresses[site.number];
    if (std::ranges::any_of(std::array{accessed, to, from, mbarrier},
                            [&](Node node) { return holders[node].may_be_object(); }))
      plan_for(site) = {holders[accessed],
                        holders[to],
                        holders[from],
                        holders[mbarrier],
                        kNoObject,
                        {.accesses = holders[accessed].may_be_object()},
                        {}};
    safe_ranges_[site.number] = shared_range_of(holders[accessed].origin, objects, kernel);
    if (!site.instruction->is(Opcode::kAlloca)) continue;
    plan_for(site).allocated = objects.made_by(site);
    plan_for(site).interest = {.before = true, .after = true};
  }
  for (const Flow& flow : flows.all) {
    if (!is_tagged[flow.to]) continue;
    SitePlan& plan = plan_for(*flow.site);
    plan.flows.push_back({flow.rule, flow.time, holders[flow.to], holders[flow.a], holders[flow.b], flow.value,
                          flow.offset, flow.callee});
    if (flow.time == Flow::Time::kAccess) safe_ranges_[flow.site->number] = {};
    plan.interest.before |= flow.time == Flow::Time::kBefore;
    plan.interest.accesses |= flow.time == Flow::Time::kAccess;
    plan.interest.after |= flow.time == Flow::Time::kAfter;
  }
}

SitePlan& Plan::plan_for(const machine::Site& site) {
  uint32_t& index = indexes_[site.number];
  if (index == 0) {
    index = static_cast<uint32_t>(plans_.size());
    plans_.emplace_back();
  }
  return plans_[index];
}

}  // namespace ptxrun::sanitize::provenance
