#include "dropin/driver/checks/leaks.h"

#include <filesystem>

#include "dropin/driver/arrays.h"
#include "dropin/driver/checks/findings.h"
#include "dropin/driver/checks/host_symbols.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/virtual_memory.h"
#include "interp/sanitize/heap.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

/// Python's frameworks free memory when they see fit, and by design leave the rest to the end of the process.
bool is_left_to_framework(const std::string& caller) {
  const std::string name = std::filesystem::path(caller).filename();
  if (name.starts_with("libc10") || name.starts_with("libtorch") || contains(caller, "/cupy_backends/") ||
      contains(caller, "/pycuda/"))
    return true;
  const bool is_binding =
      contains(caller, "/cuda/bindings/") || name.starts_with("libffi") || name.starts_with("_ctypes");
  return is_binding && has_loaded_library("/numba/");
}

bool is_programs_own(const CallSite& site) {
  const std::string library = std::filesystem::path(site.callee_binary()).filename();
  return library.starts_with("libcuda") && !is_left_to_framework(site.caller_binary());
}

class LeakSearch {
 public:
  /// `ending` is null at exit, when all contexts end.
  explicit LeakSearch(const CUctx_st* ending) : ending_(ending) {}

  void report() {
    for (const machine::GlobalMemory::Allocation* each : device_memory().list()) {
      if (each->kind == machine::GlobalMemory::Kind::kHeap) {
        add_block(*each);
      } else if (const Allocation* const allocation = allocation_at(each->region.base)) {
        add_allocation(*allocation);
      }
    }
    add_arrays<CUarray_st>();
    add_arrays<CUmipmappedArray_st>();
    for (const PhysicalAllocation* each : Handles<PhysicalAllocation>::those([](const auto&) { return true; }))
      add_physical(*each);
    for (const sanitize::Report& leak : leaks_.reports()) report_finding(leak);
  }

 private:
  /// Null stands for memory that outlives contexts.
  bool loses_memory_of(const CUctx_st* context) const { return ending_ == nullptr || context == ending_; }

  void add(const CallSite& site, std::string_view noun, uint64_t bytes) {
    const auto [entry, is_new] = sides_.try_emplace(site);
    if (is_new && is_programs_own(site)) entry->second = site.side("allocation");
    if (entry->second) leaks_.add(*entry->second, noun, bytes);
  }

  void add_allocation(const Allocation& allocation) {
    using enum Allocation::Kind;
    if (!loses_memory_of(allocation.context)) return;
    if (allocation.kind == kVirtual) add_physical(*physical_mapped_at(allocation.address));
    if (allocation.kind == kDevice || allocation.kind == kPooled || allocation.kind == kPinned ||
        allocation.kind == kManaged)
      add(allocation.allocated_at, "allocation", allocation.size);
  }

  /// It lasts until its handle has been released and its mappings are gone.
  void add_physical(const PhysicalAllocation& physical) {
    if (loses_memory_of(nullptr) && physical.room != nullptr && physical_.insert(&physical).second)
      add(physical.allocated_at, "allocation", physical.file->size());
  }

  template <class Array>
  void add_arrays() {
    const auto is_lost = [&](const Array& array) { return array.memory != nullptr && loses_memory_of(array.context); };
    for (const Array* array : Handles<Array>::those(is_lost)) add(array->allocated_at, "array", array->image.bytes());
  }

  /// The contexts of a device share its heap.
  void add_block(const machine::GlobalMemory::Allocation& block) {
    if (ending_ != nullptr && (block.device != machine::DeviceNumber(ending_->device) || has_other_context_)) return;
    const auto& live = the<sanitize::HeapBlocks>().live;
    if (const auto known = live.find(block.region.base); known != live.end()) leaks_.add(known->second);
  }

  const CUctx_st* ending_;
  bool has_other_context_ =
      ending_ != nullptr && std::ranges::count(live_contexts(), ending_->device, &CUctx_st::device) != 0;
  sanitize::Leaks leaks_;
  std::map<CallSite, std::optional<sanitize::Report::Side>> sides_;
  std::set<const PhysicalAllocation*> physical_;
};

/// Then the program has had no way to free anything.
bool has_fault(const CUctx_st* context) { return context->sticky_error != CUDA_SUCCESS; }

}  // namespace

void report_leaks_of(const CUctx_st& context) {
  if (finds_leaks() && !has_fault(&context)) LeakSearch(&context).report();
}

void report_leaks_at_exit() try {
  if (std::ranges::none_of(live_contexts(), has_fault)) LeakSearch(nullptr).report();
} catch (...) {
  result_of_exception();
}

}  // namespace ptxrun::dropin
