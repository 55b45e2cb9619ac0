// For LD_AUDIT. Static buffers are safe, because the loader holds its lock.
#include "dropin/curand_path.h"

#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace ptxrun::dropin {
namespace {

constexpr const char* kSoname = "libcurand.so.10";

char found[PATH_MAX + 2];

/// Whether the file belongs to this or another installation of ptxrun.
bool is_ours(const char* real) {
  char auditor[PATH_MAX];
  std::snprintf(auditor, sizeof auditor, "%.*s/libredirect.so", static_cast<int>(std::strrchr(real, '/') - real), real);
  return access(auditor, F_OK) == 0;
}

void consider(const char* path) {
  char real[PATH_MAX];
  if (found[0] != '\0' || realpath(path, real) == nullptr || is_ours(real)) return;
  // The loader asks no auditor about a path that it has loaded, so this one is spelled as no program would spell it.
  std::snprintf(found, sizeof found, "/.%s", real);
}

/// These are its RPATH or RUNPATH, LD_LIBRARY_PATH and the system's folders, in the loader's order.
void consider_folders_of(link_map* requester) {
  Dl_serinfo size{};
  if (dlinfo(requester, RTLD_DI_SERINFOSIZE, &size) != 0) return;
  auto* const folders = static_cast<Dl_serinfo*>(alloca(size.dls_size + sizeof size));
  *folders = size;
  if (dlinfo(requester, RTLD_DI_SERINFO, folders) != 0) return;
  const Dl_serpath* const first = folders->dls_serpath;
  for (const Dl_serpath* folder = first; folder != first + size.dls_cnt; ++folder) {
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/%s", folder->dls_name, kSoname);
    consider(path);
  }
}

}  // namespace

bool names_curand(const char* path) {
  const char* const slash = std::strrchr(path, '/');
  const std::string_view file = slash != nullptr ? slash + 1 : path;
  return file == "libcurand.so" || file.starts_with(kSoname);
}

void note_curand(const char* name, link_map* requester) {
  std::strchr(name, '/') != nullptr ? consider(name) : consider_folders_of(requester);
}

const char* path_of_nvidias_curand() { return found[0] != '\0' ? found : kSoname; }

}  // namespace ptxrun::dropin
