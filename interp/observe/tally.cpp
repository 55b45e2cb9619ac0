#include "interp/observe/tally.h"

#include "interp/machine/counters.h"
#include "interp/observe/requests.h"

namespace ptxrun::observe {

std::shared_ptr<std::byte> Tally::private_memory(size_t size) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(size);
  return {bytes, bytes->data()};
}

Tally::Tally(std::vector<Part> parts, bool has_profile, const Allocate& allocate) : parts_(std::move(parts)) {
  size_t counters = 1;
  size_t instructions = 0;
  for (const Part& part : parts_) {
    if (part.caller == nullptr) counters += machine::counter_count(*part.function);
    for (size_t i = 0; has_profile && i < part.function->body.size(); ++i, ++instructions) {
      if (makes_requests(part.function->body[i])) requesters_.push_back(instructions);
    }
  }
  memory_ = allocate(sizeof(Header) + counters * sizeof(uint64_t) + instructions * sizeof(Counts) +
                     requesters_.size() * sizeof(WorstRequests));
  std::byte* next = memory_.get();
  const auto take = [&]<class T>(std::span<T>& span, size_t count) {
    span = {reinterpret_cast<T*>(next), count};
    next += span.size_bytes();
  };
  std::span<Header> header;
  take(header, 1);
  header_ = header.data();
  take(counters_, counters);
  take(counts_, instructions);
  take(requests_, requesters_.size());
}

void Tally::add_launch(const KernelProfile::Shape& shape) {
  ++header_->launches;
  for (KernelProfile::Shape& kept : header_->shapes) {
    if (kept.launches == 0) kept = {shape.grid, shape.block, shape.dynamic_shared_bytes};
    if (kept.grid == shape.grid && kept.block == shape.block &&
        kept.dynamic_shared_bytes == shape.dynamic_shared_bytes) {
      ++kept.launches;
      return;
    }
  }
}

std::vector<KernelProfile::Shape> Tally::shapes() const {
  std::vector<KernelProfile::Shape> used(header_->shapes.begin(), header_->shapes.end());
  std::erase_if(used, [](const KernelProfile::Shape& shape) { return shape.launches == 0; });
  std::ranges::stable_sort(used, std::greater(), &KernelProfile::Shape::launches);
  return used;
}

void Tally::for_each_function(const std::function<void(const ir::Function&, std::span<const uint64_t>)>& visit) const {
  size_t first = 1;
  for (const Part& part : parts_) {
    if (part.caller != nullptr) continue;
    const size_t count = machine::counter_count(*part.function);
    visit(*part.function, counters_.subspan(first, count));
    first += count;
  }
}

WorstRequests* Tally::requests_of(size_t instruction) const {
  const auto at = std::ranges::lower_bound(requesters_, instruction);
  return at != requesters_.end() && *at == instruction ? &requests_[static_cast<size_t>(at - requesters_.begin())]
                                                       : nullptr;
}

}  // namespace ptxrun::observe
