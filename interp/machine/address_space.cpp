#include "interp/machine/address_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <limits>

#include "support/bytes.h"

namespace ptxrun::machine {
namespace {

constexpr uint64_t kTebibyte = uint64_t{1} << 40;

constexpr AddressSpace space_between(uint64_t start, uint64_t end) { return {start, start + kTebibyte, end}; }

/// Linux usually maps nothing here. It does with a large `ulimit -s` or with `setarch -L`, and so do sanitizers.
constexpr AddressSpace kUsualSpace = space_between(0x0F00'0000'0000, 0x5000'0000'0000);

AddressSpace chosen_space = kUsualSpace;

/// The largest part of the usual space that is far from every mapping, so that the host's memory has room to grow.
/// If no part is large enough, as under TSan, the mappings are reservations that hold none of the program's data.
AddressSpace largest_free_space() {
  AddressSpace largest = kUsualSpace;
  uint64_t largest_size = kTebibyte;
  std::ifstream maps("/proc/self/maps");
  uint64_t gap_start = kUsualSpace.shared_window;
  uint64_t start = 0;
  uint64_t end = 0;
  for (char dash = 0; gap_start < kUsualSpace.end && maps >> std::hex >> start >> dash >> end;
       maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    const uint64_t gap_end = std::min((std::max(start, kTebibyte) / kTebibyte - 1) * kTebibyte, kUsualSpace.end);
    if (gap_end > gap_start + largest_size) {
      largest = space_between(gap_start, gap_end);
      largest_size = gap_end - gap_start;
    }
    gap_start = std::max(gap_start, align_up(end, kTebibyte) + kTebibyte);
  }
  return largest;
}

}  // namespace

const AddressSpace& address_space() { return chosen_space; }

void reserve_address_space() {
  chosen_space = largest_free_space();
  void* const start = std::bit_cast<void*>(chosen_space.shared_window);
  const uint64_t size = chosen_space.end - chosen_space.shared_window;
  // This fails under `ulimit -v`, but then that limit keeps the host's memory from growing this far.
  void* const reserved =
      mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  // Before Linux 4.17, the address is only a hint.
  if (reserved != MAP_FAILED && reserved != start) munmap(reserved, size);
}

}  // namespace ptxrun::machine
