#include "interp/launch/addresses.h"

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

BufferAddresses::BufferAddresses(const Launch& launch, std::vector<uint64_t> addresses)
    : launch_(launch), addresses_(std::move(addresses)) {
  if (!launch.portable_addresses) return;
  for (size_t i = 0; i < addresses_.size(); ++i) by_address_[addresses_[i]] = {i, launch.buffers[i].data.size()};
  for (const std::vector<Buffer>* list : {&launch.buffers, &launch.globals}) {
    for (const Buffer& buffer : *list) {
      for (size_t at = 0; at + sizeof(uint64_t) <= buffer.data.size(); at += sizeof(uint64_t)) {
        const auto word = load_as<uint64_t>(&buffer.data[at]);
        if (portable_form_of(word)) false_pointers_[{&buffer, at}] = word;
      }
    }
  }
}

std::optional<uint64_t> BufferAddresses::portable_form_of(uint64_t word) const {
  if (by_address_.empty() || word < by_address_.begin()->first) return std::nullopt;
  const auto& [start, buffer] = *std::prev(by_address_.upper_bound(word));
  if (word - start > buffer.second) return std::nullopt;
  return portable_address(buffer.first, static_cast<int64_t>(word - start));
}

void BufferAddresses::fill_in(size_t buffer, std::span<std::byte> contents,
                              const std::function<Bytes(const DeviceObject&)>& make) {
  for (const Pointer& pointer : launch_.buffers[buffer].pointers)
    store_as(&contents[pointer.offset], target_of(pointer));
  for (const auto& [offset, object] : launch_.buffers[buffer].objects) {
    const std::span<std::byte> target = contents.subspan(offset, size_of(object));
    objects_.push_back({buffer, offset, make(object), {target.begin(), target.end()}});
    std::ranges::copy(objects_.back().bytes, target.begin());
  }
}

void BufferAddresses::make_portable(Outcome& outcome) const {
  if (!launch_.portable_addresses) return;
  for (const auto& [buffer, offset, bytes, replaced] : objects_) {
    const auto target = std::span(outcome.buffers[buffer]).subspan(offset, bytes.size());
    if (std::ranges::equal(target, bytes)) std::ranges::copy(replaced, target.begin());
  }

  const auto convert = [&](const Buffer& before, Bytes& after) {
    // The initial pointers may be unaligned, or point outside their buffers.
    for (const Pointer& pointer : before.pointers) {
      if (load_as<uint64_t>(&after[pointer.offset]) == target_of(pointer))
        store_as(&after[pointer.offset], portable_address(pointer.buffer, pointer.addend));
    }
    for (size_t at = 0; at + sizeof(uint64_t) <= after.size(); at += sizeof(uint64_t)) {
      const auto word = load_as<uint64_t>(&after[at]);
      const std::optional<uint64_t> portable = portable_form_of(word);
      if (!portable) continue;
      const auto initial = false_pointers_.find({&before, at});
      if (initial == false_pointers_.end() || initial->second != word) store_as(&after[at], *portable);
    }
  };
  for (size_t i = 0; i < outcome.buffers.size(); ++i) convert(launch_.buffers[i], outcome.buffers[i]);
  for (const Buffer& global : launch_.globals) {
    if (const auto kept = outcome.globals.find(global.name); kept != outcome.globals.end())
      convert(global, kept->second);
  }
}

}  // namespace ptxrun
