#include "dropin/capture/debugger.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "support/errors.h"

namespace ptxrun::capture {

void run_debugger(std::vector<std::string> command, const std::filesystem::path& case_file) {
  command.push_back(case_file);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  // It must not inherit what the program does with signals, nor our ignoring of SIGINT below.
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  struct sigaction ignore{};
  struct sigaction before{};
  ignore.sa_handler = SIG_IGN;
  sigaction(SIGINT, &ignore, &before);
  pid_t child = 0;
  const int error = posix_spawn(&child, words.front(), nullptr, &attributes, words.data(), environ);
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  sigaction(SIGINT, &before, nullptr);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw CannotRunHere(fmt::format("cannot run {}: {}", command.front(), std::strerror(error)));
}

}  // namespace ptxrun::capture
