// A library that is preloaded into ptxas, and adds the location of a crash to its standard error.
#include <dlfcn.h>
#include <unistd.h>

#include "gpu/crash_location.h"

namespace {

[[gnu::constructor]] void start() { ptxrun::report_crash_locations_to(STDERR_FILENO, ptxrun::kCrashLocationPrefix); }

/// ptxas prints an internal error, and then leaves the code that failed with longjmp. Its standard error is a file.
void jump(const char* real, void* target, int value) {
  std::array<char, 512> tail{};
  const off_t start = std::max<off_t>(lseek(STDERR_FILENO, 0, SEEK_CUR) - off_t{tail.size()}, 0);
  const ssize_t size = pread(STDERR_FILENO, tail.data(), tail.size(), start);
  if (size > 0 && ptxrun::tells_of_internal_error({tail.data(), static_cast<size_t>(size)})) ptxrun::report_stack();
  reinterpret_cast<void (*)(void*, int)>(dlsym(RTLD_NEXT, real))(target, value);
}

}  // namespace

[[gnu::visibility("default")]] void plain_jump(void* target, int value) asm("longjmp");
[[gnu::visibility("default")]] void checked_jump(void* target, int value) asm("__longjmp_chk");

void plain_jump(void* target, int value) { jump("longjmp", target, value); }
void checked_jump(void* target, int value) { jump("__longjmp_chk", target, value); }
