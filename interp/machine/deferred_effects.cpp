#include "interp/machine/deferred_effects.h"

#include <algorithm>

namespace ptxrun::machine {

void DeferredEffects::begin_batch(uint64_t first_cluster) {
  batches_.push_back({first_cluster, text_.size()});
  for (const Share& share : shares_) starts_.push_back(share.size);
}

void DeferredEffects::clear() {
  for (Share& share : shares_) share.size = 0;
  text_.clear();
  batches_.clear();
  starts_.clear();
  bytes_ = 0;
}

DeferredEffects::InOrder::InOrder(std::span<const DeferredEffects* const> workers) {
  for (const DeferredEffects* worker : workers) {
    for (size_t i = 0; worker->bytes_ != 0 && i < worker->batches_.size(); ++i) batches_.emplace_back(worker, i);
  }
  std::ranges::sort(batches_, {}, [](const auto& each) { return each.first->batches_[each.second].first_cluster; });
}

void DeferredEffects::InOrder::apply_share(uint32_t share) const {
  for (const auto& [worker, batch] : batches_) {
    const Entry* const entries = worker->shares_[share].entries.data();
    const size_t own = batch * worker->shares_.size() + share;
    const size_t next = own + worker->shares_.size();
    const size_t end = next < worker->starts_.size() ? worker->starts_[next] : worker->shares_[share].size;
    for (size_t i = worker->starts_[own]; i < end; ++i)
      entries[i].update->apply(*entries[i].update, entries[i].at, entries[i].operand);
  }
}

void DeferredEffects::InOrder::print(const std::function<void(std::string_view)>& to) const {
  for (const auto& [worker, batch] : batches_) {
    const size_t start = worker->batches_[batch].text_start;
    const size_t end =
        batch + 1 < worker->batches_.size() ? worker->batches_[batch + 1].text_start : worker->text_.size();
    if (end != start) to(std::string_view(worker->text_).substr(start, end - start));
  }
}

}  // namespace ptxrun::machine
