#include "dropin/runtime/tensor_allocator.h"

#include <link.h>

#include <atomic>
#include <bit>
#include <span>
#include <string_view>

#include "dropin/extensions.h"

namespace {

std::atomic<uintptr_t> allocator_begin = 0;
std::atomic<uintptr_t> allocator_end = 0;

int find_allocator(dl_phdr_info* library, size_t /*size*/, void* name) {
  if (!std::string_view(library->dlpi_name).ends_with(static_cast<const char*>(name))) return 0;
  allocator_begin = library->dlpi_addr;
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type == PT_LOAD) allocator_end = library->dlpi_addr + segment.p_vaddr + segment.p_memsz;
  }
  return 1;
}

}  // namespace

bool ptxrun::runtime::is_tensor_allocator(const void* caller) {
  const auto address = std::bit_cast<uintptr_t>(caller);
  return address >= allocator_begin && address < allocator_end;
}

bool ptxrunServeAllocator(const char* library) {
  return dl_iterate_phdr(find_allocator, const_cast<char*>(library)) != 0;
}
