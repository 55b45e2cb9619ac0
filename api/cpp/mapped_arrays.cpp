#include "api/cpp/mapped_arrays.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

#include "support/errors.h"

namespace ptxrun::library {
namespace {

using MemoryKind = machine::GlobalMemory::Kind;

/// The alignment of the widest access, and of NumPy's allocations.
constexpr uint64_t kVectorAlignment = 16;

bool is_writable(const HostArray& array) { return array.access == HostArray::Access::kWritable; }

std::string label_of(std::span<const HostArray> group) {
  std::set<uint32_t> numbers;
  for (const HostArray& array : group) numbers.insert(array.argument + 1);
  if (group.front().access == HostArray::Access::kBroadcast)
    return fmt::format("broadcast argument {}", *numbers.begin());
  return fmt::format("{} {}", numbers.size() == 1 ? "argument" : "the memory of arguments", fmt::join(numbers, ", "));
}

}  // namespace

MappedArrays::~MappedArrays() {
  for (const auto& [copy, original] : copies_) std::ranges::copy(copy, original);
  for (const auto& [address, kind] : allocations_) memory_.free(address, kind);
  for (const uint64_t address : reservations_) memory_.addresses.release(address);
}

void MappedArrays::pass(std::span<const HostArray> arrays, std::span<Bytes> arguments) {
  std::vector<HostArray> sorted(arrays.begin(), arrays.end());
  // An empty array overlaps nothing, wherever it points.
  std::ranges::sort(sorted, {},
                    [](const HostArray& each) { return each.size == 0 ? 0 : std::bit_cast<uintptr_t>(each.data); });
  for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
    const std::byte* end = first->data + first->size;
    for (++last; first->size != 0 && last != sorted.end() && last->data < end; ++last)
      end = std::max<const std::byte*>(end, last->data + last->size);
    const uint64_t address = map({first, last}, end);
    for (const HostArray& array : std::span(first, last)) {
      std::byte* const pointer = &arguments[array.argument][array.offset];
      store_as(pointer, load_as<uint64_t>(pointer) + address + static_cast<uint64_t>(array.data - first->data));
    }
  }
}

uint64_t MappedArrays::map(std::span<const HostArray> group, const std::byte* end) {
  std::byte* const start = group.front().data;
  // One array is aligned as if it had been copied to a GPU. Overlapping views with different starts
  // cannot all be, so they keep the alignment that they have on the host.
  const uint64_t skew = start == group.back().data ? 0 : std::bit_cast<uintptr_t>(start) % kVectorAlignment;
  const std::optional<uint64_t> reserved = memory_.reserve(skew + static_cast<uint64_t>(end - start), 1);
  if (!reserved) throw OutOfDeviceMemory(fmt::format("there are no addresses left for {}", label_of(group)));
  reservations_.push_back(*reserved);

  const uint64_t address = *reserved + skew;
  std::byte* mapped = start;
  const auto map_until = [&](const std::byte* until, bool can_write) {
    const auto size = static_cast<size_t>(until - mapped);
    const bool is_whole = mapped == start && until == end;
    map_part(address + static_cast<uint64_t>(mapped - start), {mapped, size}, can_write,
             (is_whole ? "" : "a part of ") + label_of(group));
    mapped += size;
  };
  // A byte can be written if any of the arrays that hold it can.
  const std::byte* writable_end = start;
  for (const HostArray& array : group) {
    if (!is_writable(array)) continue;
    if (array.data > writable_end) {
      if (writable_end > mapped) map_until(writable_end, true);
      map_until(array.data, false);
    }
    writable_end = std::max<const std::byte*>(writable_end, array.data + array.size);
  }
  if (writable_end > mapped) map_until(writable_end, true);
  if (end > mapped || end == start) map_until(end, false);
  return address;
}

void MappedArrays::map_part(uint64_t address, std::span<std::byte> part, bool is_writable, std::string label) {
  std::shared_ptr<std::byte> data(std::shared_ptr<void>(), part.data());
  const bool is_skewed = (std::bit_cast<uintptr_t>(part.data()) - address) % sizeof(uint64_t) != 0;
  // Allocations are also found by their host addresses, so an empty one needs an address of its own.
  if (part.empty() || (is_writable && has_atomics_ && is_skewed)) {
    const auto storage = std::make_shared<Bytes>(kVectorAlignment + part.size());
    data = {storage, storage->data() + address % kVectorAlignment};
    std::ranges::copy(part, data.get());
  }
  const MemoryKind kind = is_writable ? MemoryKind::kBuffer : MemoryKind::kReadOnly;
  allocations_.emplace_back(address, kind);
  memory_.map(address, data, part.size(), kind, std::move(label));
  if (data.get() != part.data()) copies_.emplace_back(std::span(data.get(), part.size()), part.data());
}

}  // namespace ptxrun::library
