#include "interp/unlikely_addresses.h"

namespace ptxrun {

void use_unlikely_addresses(machine::GlobalMemory& memory) {
  constexpr uint64_t kStride = uint64_t{1} << 40;
  constexpr uint64_t kOddDistance = 0x1B3D'0B40'0000;
  const auto pass_over = [&](uint64_t size) {
    const uint64_t address = memory.reserve(size, 1).value();
    memory.release(address);
    return address;
  };
  // Once memory has been through all its addresses, it starts again and packs them more closely.
  for (uint64_t last = 0, next = pass_over(kStride); next > last; next = pass_over(kStride)) last = next;
  pass_over(kOddDistance + memory.variation().bits() % kStride);
}

}  // namespace ptxrun
