// For LD_AUDIT: has the loader take the libraries beside this one, whatever path a program or its RPATH names.
#include <dlfcn.h>
#include <link.h>

#include <bit>
#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#include "dropin/curand_path.h"

namespace {

const char* base_name(const char* path) {
  const char* const slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

bool is_a_name_of(const char* library, const char* name) {
  // "libcuda.so" and "libcudart.so.13.0.96" are names too, and "libcudart.so.11.0" is not.
  const size_t length = std::strlen(library);
  const auto unversioned = static_cast<size_t>(std::strrchr(library, '.') - library);
  return (std::strncmp(name, library, unversioned) == 0 && name[unversioned] == '\0') ||
         (std::strncmp(name, library, length) == 0 && (name[length] == '\0' || name[length] == '.'));
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" char* la_objsearch(const char* name, uintptr_t* cookie, unsigned stage) {
  using namespace ptxrun::dropin;
  if (std::strcmp(name, kNvidiasCurand) == 0) return const_cast<char*>(path_of_nvidias_curand());
  if (names_curand(name)) {
    note_curand(name, std::bit_cast<link_map*>(*cookie));
    if (stage != LA_SER_ORIG) return nullptr;
  }
  for (const char* library : {"libcuda.so.1", PTXRUN_STAND_INS}) {
    Dl_info self{};
    if (stage != LA_SER_ORIG || !is_a_name_of(library, base_name(name)) ||
        dladdr(reinterpret_cast<void*>(&la_version), &self) == 0)
      continue;
    // A static buffer is safe, because the loader holds its lock.
    static char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%.*s%s", static_cast<int>(base_name(self.dli_fname) - self.dli_fname),
                  self.dli_fname, library);
    return path;
  }
  return const_cast<char*>(name);
}

#pragma GCC visibility pop
