#include "equiv/call_memory.h"

#include <fmt/format.h>

namespace ptxrun::equiv {
namespace {

/// The interpreter allocates nothing from here on.
constexpr uint64_t kFirstAddress = uint64_t{0x6000} << 32;
constexpr uint64_t kRegionSpacing = uint64_t{1} << 44;
/// No 32-bit byte offset spans this, and no round index is likely to land on a multiple of it.
constexpr uint64_t kGuardedSpacing = 0x3'5A97'3D00;
/// What a result holds until it is written. A side that writes zero then differs from one that writes nothing.
constexpr std::byte kUnwritten{0xA5};

void copy_strided(std::byte* to, size_t to_stride, const std::byte* from, size_t from_stride, size_t size,
                  size_t count) {
  if (to_stride == size && from_stride == size) {
    std::memcpy(to, from, size * count);
  } else if (size <= sizeof(uint64_t) && std::has_single_bit(size)) {
    with_unsigned(size, [=]<class T>(T /*zero*/) {
      for (size_t i = 0; i < count; ++i) store_as(to + i * to_stride, load_as<T>(from + i * from_stride));
    });
  } else {
    for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, size);
  }
}

void copy_sign_extended(std::byte* to, size_t to_size, const std::byte* from, size_t from_size, size_t count) {
  with_unsigned(to_size, [=]<class To>(To /*zero*/) {
    with_unsigned(from_size, [=]<class From>(From /*zero*/) {
      for (size_t i = 0; i < count; ++i) {
        const int64_t value = sign_extend(load_as<From>(from + i * sizeof(From)), 8 * sizeof(From));
        store_as(to + i * sizeof(To), static_cast<To>(value));
      }
    });
  });
}

}  // namespace

CallMemory::CallMemory(const Layout& layout, size_t calls) : regions_(layout.regions), calls_(calls) {
  for (const Region& region : regions_) {
    Bytes& array = arrays_.emplace_back(calls * region.stride(), region.is_written ? kUnwritten : std::byte{0});
    for (const auto& [offset, pointee] : region.pointers) {
      for (size_t call = 0; call < calls; ++call)
        store_as(&array[call * region.stride() + offset], address_of(pointee, call));
    }
    blanks_.push_back(region.is_written ? array : Bytes());
  }
  for (const size_t i : layout.in_order()) {
    for (const Member& member : regions_[i].inputs) inputs_.emplace_back(i, &member);
    for (const Member& member : regions_[i].outputs) outputs_.emplace_back(i, &member);
  }
}

uint64_t CallMemory::address_of(size_t region, size_t call) const {
  return kFirstAddress + region * kRegionSpacing +
         call * (regions_[region].is_guarded ? kGuardedSpacing : regions_[region].stride());
}

void CallMemory::map_into(machine::GlobalMemory& memory) {
  for (size_t i = 0; i < regions_.size(); ++i) {
    const Region& region = regions_[i];
    for (size_t call = 0; call < (region.is_guarded ? calls_ : 1); ++call) {
      const std::shared_ptr<std::byte> borrowed(std::shared_ptr<void>(), &arrays_[i][call * region.stride()]);
      memory.map(address_of(i, call), borrowed, region.is_guarded ? region.size : arrays_[i].size(),
                 machine::GlobalMemory::Kind::kBuffer, fmt::format("buffer '{}'", region.item.name));
    }
  }
}

void CallMemory::reset(size_t calls) {
  for (size_t i = 0; i < regions_.size(); ++i) {
    if (regions_[i].is_written) std::memcpy(arrays_[i].data(), blanks_[i].data(), calls * regions_[i].stride());
  }
}

void CallMemory::write_input(size_t input, std::span<const std::byte> values) {
  const auto& [number, member] = inputs_[input];
  const Region& region = regions_[number];
  const size_t size = member->item.size();
  std::byte* const to = &arrays_[number][member->offset];
  const bool is_extended = region.is_scalar && region.inputs.size() == 1 && member->offset == 0 &&
                           member->item.count == 1 && isa::is_signed(member->item.type);
  if (is_extended && size < region.stride() && region.stride() <= sizeof(uint64_t)) {
    copy_sign_extended(to, region.stride(), values.data(), size, values.size() / size);
  } else {
    copy_strided(to, region.stride(), values.data(), size, size, values.size() / size);
  }
}

void CallMemory::read_output(size_t output, size_t calls, Bytes& values) const {
  const auto& [number, member] = outputs_[output];
  const size_t size = member->item.size();
  values.resize(calls * size);
  copy_strided(values.data(), size, &arrays_[number][member->offset], regions_[number].stride(), size, calls);
}

}  // namespace ptxrun::equiv
