#include "dropin/runtime/registry.h"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "dropin/extensions.h"
#include "dropin/runtime/call.h"
#include "support/demangle.h"

namespace ptxrun::runtime {
namespace {

struct ManagedVariable {
  void** pointer;  ///< The host's code reaches the variable through this.
  const char* name;
};

/// A fatbin. Nothing is asked of the driver until it is used, so a program pays only for the code that it runs.
struct Binary {
  const void* image = nullptr;
  CUlibrary loaded = nullptr;
  std::vector<ManagedVariable> managed_variables;
  bool is_bound = false;  ///< Whether the host has used one of those.
  /// Unregistered, by exit or by dlclose. It stays usable, because destructors may have yet to run.
  std::atomic<bool> is_retired = false;

  CUlibrary library() {
    if (loaded == nullptr) loaded = ask(cuLibraryLoadData, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
    return loaded;
  }
};

struct Symbol {
  Binary* binary;
  const char* name;
  CUkernel kernel = nullptr;
};

/// Each file that instantiates a template registers it, at the same address.
using Symbols = std::multimap<const void*, Symbol>;

struct Registry {
  std::mutex mutex;
  std::list<Binary> binaries;
  Symbols kernels;
  Symbols variables;

  void discard_retired() {
    binaries.remove_if([&](const Binary& binary) {
      if (!binary.is_retired) return false;
      for (Symbols* symbols : {&kernels, &variables})
        std::erase_if(*symbols, [&](const auto& entry) { return entry.second.binary == &binary; });
      if (binary.loaded != nullptr) cuLibraryUnload(binary.loaded);
      return true;
    });
  }
};

/// Holds the registry's lock while it lives.
class LockedRegistry {
 public:
  Registry* operator->() const { return &registry(); }

 private:
  static Registry& registry() {
    static Registry& only = *new Registry;  // Never destroyed, for the program's destructors.
    // A forked child may still load libraries, and does not have the thread that held the lock.
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { std::construct_at(&only.mutex); });
    return only;
  }

  std::lock_guard<std::mutex> lock_{registry().mutex};
};

Binary* binary_of(void** handle) { return reinterpret_cast<Binary*>(handle); }

Symbol* find_symbol(Symbols& symbols, const void* address) {
  Symbol* found = nullptr;
  for (auto [at, end] = symbols.equal_range(address); at != end; ++at)
    if (found == nullptr || found->binary->is_retired) found = &at->second;
  return found;
}

void check_found(CUresult result, cudaError_t if_missing) {
  require(result != CUDA_ERROR_NOT_FOUND, if_missing);
  check(result);
}

/// The driver says what is wrong with a fatbin, and only we know what it was wanted for.
void load_kernel(Symbol& kernel) try {
  check_found(cuLibraryGetKernel(&kernel.kernel, kernel.binary->library(), kernel.name),
              cudaErrorInvalidDeviceFunction);
} catch (const Failure& failure) {
  if (failure.error == cudaErrorNoKernelImageForDevice)
    std::fprintf(stderr, "ptxrun: so this kernel cannot run: %s\n", demangle(kernel.name).c_str());
  throw;
}

std::optional<CUkernel> registered_kernel(const void* entry) {
  const LockedRegistry registry;
  Symbol* symbol = find_symbol(registry->kernels, entry);
  if (symbol == nullptr) return std::nullopt;
  if (symbol->kernel == nullptr) load_kernel(*symbol);
  return symbol->kernel;
}

/// Points the host at each managed variable. From then on, its address is also its symbol.
void bind_managed_variables(Binary& binary, Symbols& variables) {
  for (const auto& [pointer, name] : binary.managed_variables) {
    CUdeviceptr address = 0;
    const CUresult result = cuLibraryGetManaged(&address, nullptr, binary.library(), name);
    if (result == CUDA_ERROR_NOT_FOUND) continue;  // It belongs to a library that has no PTX.
    check(result);
    variables.erase(std::exchange(*pointer, as<void*>(address)));
    variables.emplace(*pointer, Symbol{&binary, name});
  }
  binary.is_bound = true;
}

}  // namespace

CUkernel kernel_of(const void* entry) {
  const std::optional<CUkernel> kernel = registered_kernel(entry);
  require(kernel.has_value(), cudaErrorInvalidDeviceFunction);
  return *kernel;
}

CUfunction function_of(const void* entry) {
  require(entry != nullptr, cudaErrorInvalidDeviceFunction);
  CUfunction function = nullptr;
  const CUresult result = cuKernelGetFunction(&function, registered_kernel(entry).value_or(as<CUkernel>(entry)));
  // Then it is a function already, or else the driver will refuse it.
  if (result == CUDA_ERROR_INVALID_HANDLE) return static_cast<CUfunction>(const_cast<void*>(entry));
  check(result);
  return function;
}

const void* entry_of(CUfunction function) {
  const LockedRegistry registry;
  for (const auto& [entry, symbol] : registry->kernels)
    if (symbol.kernel != nullptr && ask(cuKernelGetFunction, symbol.kernel) == function) return entry;
  return function;
}

Variable variable_of(const void* symbol) {
  const LockedRegistry registry;
  const Symbol* found = find_symbol(registry->variables, symbol);
  require(found != nullptr, cudaErrorInvalidSymbol);
  Variable variable;
  check_found(cuLibraryGetGlobal(&variable.address, &variable.size, found->binary->library(), found->name),
              cudaErrorInvalidSymbol);
  return variable;
}

void follow_managed_variables() {
  static std::atomic<unsigned long long> followed = 0;
  unsigned long long context = 0;
  driver(cuCtxGetId, nullptr, &context);
  if (context == followed) return;
  const LockedRegistry registry;
  for (Binary& binary : registry->binaries)
    if (binary.is_bound && !binary.is_retired) bind_managed_variables(binary, registry->variables);
  followed = context;
}

}  // namespace ptxrun::runtime

using namespace ptxrun::runtime;

// What crt/host_runtime.h declares.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void** __cudaRegisterFatBinary(void* image) {
  if (std::getenv("PTXRUN_TALLY_FOLDER") != nullptr) ptxrunRegisterImage(image);
  const LockedRegistry registry;
  registry->discard_retired();  // The program is not exiting, so dlclose retired them.
  Binary& binary = registry->binaries.emplace_back();
  binary.image = image;
  return reinterpret_cast<void**>(&binary);
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void** handle) { binary_of(handle)->is_retired = true; }

void __cudaRegisterFunction(void** handle, const char* entry, char*, const char* name, int, uint3*, uint3*, dim3*,
                            dim3*, int*) {
  LockedRegistry()->kernels.emplace(entry, Symbol{binary_of(handle), name});
}

void __cudaRegisterVar(void** handle, char* symbol, char*, const char* name, int, size_t, int, int) {
  LockedRegistry()->variables.emplace(symbol, Symbol{binary_of(handle), name});
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, size_t, int, int) {
  const LockedRegistry registry;
  binary_of(handle)->managed_variables.push_back({pointer, name});
}

/// Comes before the host's first use of a managed variable, and returns whether it succeeded.
char __cudaInitModule(void** handle) {
  const cudaError_t error =
      call([&] { bind_managed_variables(required(binary_of(handle)), LockedRegistry()->variables); });
  return static_cast<char>(error == cudaSuccess);
}
}
// NOLINTEND(bugprone-reserved-identifier)
