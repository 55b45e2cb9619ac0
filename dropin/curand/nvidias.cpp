#include "dropin/curand/nvidias.h"

#include <dlfcn.h>

#include "dropin/curand/status.h"
#include "dropin/curand_path.h"

namespace ptxrun::curand {
namespace {

void* loaded(void* result) {
  if (result != nullptr) return result;
  std::fprintf(stderr,
               "ptxrun: cuRAND's numbers come from the host generators of NVIDIA's libcurand.so.10, which cannot be "
               "loaded (%s). Install it, put its folder on LD_LIBRARY_PATH, and run under `ptxrun exec`.\n",
               dlerror());
  throw Failure{CURAND_STATUS_INITIALIZATION_FAILED};
}

void* load() {
  void* const library = dlopen(dropin::kNvidiasCurand, RTLD_LAZY);
  // See kNvidiasCurand for why a second attempt can succeed.
  return library != nullptr ? library : loaded(dlopen(dropin::kNvidiasCurand, RTLD_LAZY));
}

}  // namespace

Nvidias::Nvidias() : library_(load()) {}

void* Nvidias::symbol(const char* name) const { return loaded(dlsym(library_, name)); }

const Nvidias& nvidias() {
  static const Nvidias library;
  return library;
}

HostGenerator::HostGenerator(curandRngType_t type) { check(library_.curandCreateGeneratorHost(&handle_, type)); }

}  // namespace ptxrun::curand
