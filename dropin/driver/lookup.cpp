// Finding a call by its name and version.
#include <string>

#include "dropin/driver/api.h"
#include "dropin/driver/entry_points.h"

using namespace ptxrun::dropin;

int ptxrun::dropin::not_implemented(const char* symbol) {
  const std::scoped_lock lock(driver_mutex());
  complain(std::string(symbol) + " is not implemented");
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  return at_any_time([&] {
    require(name != nullptr && version <= CUDA_VERSION &&
            flags <= (CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM));
    give(function, nullptr);
    offer(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    for (const EntryPoint& each : entry_points()) {
      if (std::string_view(each.name) != name) continue;
      if (each.is_per_thread && (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) == 0) continue;
      if (each.version <= version) *function = reinterpret_cast<void*>(each.function);
      offer(status, *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    }
  });
}
