#include "launch/addresses.h"

#include <algorithm>

namespace ptxrun {

void write_portable_pointers(Launch& launch) {
  for (Buffer& buffer : launch.buffers) {
    for (const Pointer& pointer : buffer.pointers)
      store_as(&buffer.data[pointer.offset], portable_address(pointer.buffer, pointer.addend));
  }
}

size_t size_of(const DeviceObject& object) {
  const auto* const map = std::get_if<TensorMapArgument>(&object);
  return map != nullptr && !map->by_address ? isa::TensorMap::kBytes : sizeof(uint64_t);
}

Bytes Placement::contents_of(size_t buffer, const std::function<Bytes(const DeviceObject&)>& make) {
  Bytes contents = launch_.buffers[buffer].data;
  for (const Pointer& pointer : launch_.buffers[buffer].pointers)
    store_as(&contents[pointer.offset], target_of(pointer));
  for (const auto& [offset, object] : launch_.buffers[buffer].objects) {
    made_.push_back({buffer, offset, make(object)});
    std::ranges::copy(made_.back().bytes, &contents[offset]);
  }
  return contents;
}

void Placement::make_portable(Outcome& outcome) const {
  if (!launch_.portable_addresses) return;
  for (const auto& [buffer, offset, bytes] : made_) {
    const auto place = std::span(outcome.buffers[buffer]).subspan(offset, bytes.size());
    if (std::ranges::equal(place, bytes))
      std::copy_n(&launch_.buffers[buffer].data[offset], bytes.size(), place.begin());
  }

  std::map<uint64_t, size_t> by_address;
  for (size_t i = 0; i < addresses_.size(); ++i) by_address[addresses_[i]] = i;
  const auto convert = [&](const Buffer& before, Bytes& after) {
    // These may be unaligned, or point outside their buffers.
    for (const Pointer& pointer : before.pointers) {
      if (load_as<uint64_t>(&after[pointer.offset]) == target_of(pointer))
        store_as(&after[pointer.offset], portable_address(pointer.buffer, pointer.addend));
    }
    for (size_t at = 0; at + sizeof(uint64_t) <= after.size(); at += sizeof(uint64_t)) {
      const auto word = load_as<uint64_t>(&after[at]);
      if (word == load_as<uint64_t>(&before.data[at])) continue;
      const auto next = by_address.upper_bound(word);
      if (next == by_address.begin()) continue;
      const auto [start, buffer] = *std::prev(next);
      if (word - start <= launch_.buffers[buffer].data.size())
        store_as(&after[at], portable_address(buffer, static_cast<int64_t>(word - start)));
    }
  };
  for (size_t i = 0; i < outcome.buffers.size(); ++i) convert(launch_.buffers[i], outcome.buffers[i]);
  for (const Buffer& global : launch_.globals) {
    if (const auto kept = outcome.globals.find(global.name); kept != outcome.globals.end())
      convert(global, kept->second);
  }
}

}  // namespace ptxrun
