// The `ptxrun` that a wheel puts on PATH. It becomes the real one, which lies in the package beside its libraries.
// A Python script would start several times slower, and would change the signals and environment that `exec` hands on.
#include <glob.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

namespace {

constexpr int kCannotRunHere = 3;

/// The Python packages of pip's --target; of a virtual environment, --user or a system; and of uv's linked cache.
/// A prefix may have those of several Pythons, so the version picks among them.
constexpr const char* kPackages = "{..,../lib{,64}/python*/*-packages,../..}/ptxrun-" PTXRUN_VERSION ".dist-info";

}  // namespace

int main(int /*count*/, char** words) {
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0) {
    std::perror("ptxrun: cannot read /proc/self/exe");
    return kCannotRunHere;
  }
  const char* const name = std::strrchr(self.data(), '/') + 1;

  std::array<char, size_t{3} * PATH_MAX> path{};
  size_t size = 0;
  for (const char* each = self.data(); each != name; ++each) {
    if (std::strchr("\\*?[]{},", *each) != nullptr) path[size++] = '\\';
    path[size++] = *each;
  }
  std::snprintf(&path[size], path.size() - size, "%s", kPackages);
  glob_t found{};
  if (glob(path.data(), GLOB_BRACE, nullptr, &found) != 0) {
    std::fprintf(stderr, "ptxrun: %s cannot find the package that it was installed with; link to it, do not copy it\n",
                 self.data());
    return kCannotRunHere;
  }

  *std::strrchr(found.gl_pathv[0], '/') = '\0';
  std::snprintf(path.data(), path.size(), "%s/ptxrun/bin/ptxrun", found.gl_pathv[0]);
  execv(path.data(), words);
  std::fprintf(stderr, "ptxrun: cannot run %s: %s\n", path.data(), std::strerror(errno));
  return kCannotRunHere;
}
