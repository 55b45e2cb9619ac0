#include "dropin/capture/debugger.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "support/child_process.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/temporary_folder.h"

namespace ptxrun::capture {
namespace {

void run_on_terminal(std::vector<std::string> command, std::vector<std::string> environment) {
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
  const int error = posix_spawn(&child, command.front().c_str(), nullptr, &attributes, argv_of(command).data(),
                                argv_of(environment).data());
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  sigaction(SIGINT, &before, nullptr);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw CannotRunHere(fmt::format("cannot run {}: {}", command.front(), std::strerror(error)));
}

}  // namespace

void Debugger::debug(const std::filesystem::path& case_file, const std::string& launch) {
  const TemporaryFolder folder;
  const std::filesystem::path notes = folder.path() / "notes";
  write_file(notes, notes_);
  std::vector<std::string> command = command_;
  command.push_back(case_file);
  std::vector<std::string> environment = {fmt::format("{}={}", kDebuggedLaunchVariable, launch),
                                          fmt::format("{}={}", kDebuggerNotesVariable, notes.string())};
  for (char** variable = environ; *variable != nullptr; ++variable) environment.emplace_back(*variable);
  run_on_terminal(std::move(command), std::move(environment));
  if (std::filesystem::exists(notes)) {
    notes_ = read_file(notes);
  } else {
    command_.clear();
  }
}

}  // namespace ptxrun::capture
