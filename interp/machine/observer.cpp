#include "interp/machine/observer.h"

#include <algorithm>
#include <stdexcept>

namespace ptxrun::machine {

Observers::Observers(std::vector<Observer*> all) : all_(std::move(all)) {
  if (all_.size() > 8 * sizeof(Audience::before)) throw std::logic_error("a launch has too many observers");
}

Observers::Audience Observers::ask(const Site& site) const {
  Audience audience{.is_known = true};
  for (size_t index = 0; index < all_.size(); ++index) {
    const Interest interest = all_[index]->interest_in(site);
    const uint32_t own = 1U << index;
    if (interest.before) audience.before |= own;
    if (interest.after) audience.after |= own;
    if (interest.accesses) audience.accesses |= own;
  }
  if (site.number >= audiences_.size()) audiences_.resize(site.number + 1);
  return audiences_[site.number] = audience;
}

bool Observers::any_forgives(const Step& step, const ThreadFault& fault) const {
  return std::ranges::any_of(all_, [&](Observer* observer) { return observer->forgives(step, fault); });
}

}  // namespace ptxrun::machine
