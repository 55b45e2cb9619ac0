#include "cli/programs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::cli {

namespace fs = std::filesystem;

namespace {

BadInput cannot_run(const fs::path& program, int error) {
  return BadInput{fmt::format("cannot run {}: {}", program.string(), std::strerror(error))};
}

sigset_t blocked_signals() {
  sigset_t signals;
  sigprocmask(SIG_BLOCK, nullptr, &signals);
  return signals;
}

}  // namespace

fs::path find_program(const std::string& name) {
  if (contains(name, "/")) return name;
  const char* const path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) return candidate;
  }
  throw BadInput(fmt::format("there is no program '{}' on PATH", name));
}

fs::path own_library(std::string_view name) {
  const fs::path libraries = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/ptxrun";
  if (!fs::exists(libraries / name)) throw CannotRunHere(fmt::format("{} is not in {}", name, libraries.string()));
  return libraries / name;
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

void add_to_list(const char* name, const std::string& item, bool at_end) {
  const char* const list = std::getenv(name);
  std::vector<std::string_view> items = split(list != nullptr ? list : "", ':');
  std::erase(items, item);
  items.insert(at_end ? items.end() : items.begin(), item);
  set_variable(name, fmt::to_string(fmt::join(items, ":")));
}

void add_auditor(const fs::path& library) {
  add_to_list("LD_AUDIT", library);
  // With an auditor, glibc sizes thread-local storage before it has seen the libraries. TSan and jemalloc need more.
  add_to_list("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=4096");
}

void replace_process(const fs::path& program, std::vector<std::string> words) {
  execv(program.c_str(), argv_of(words).data());
  throw cannot_run(program, errno);
}

RunningProgram::RunningProgram(const fs::path& program, const std::vector<std::string>& words,
                               const std::function<void()>& prepare) {
  // The signals stay blocked here, and a later program must not inherit that.
  static const sigset_t before = blocked_signals();
  sigemptyset(&awaited_);
  for (const int each : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&awaited_, each);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited_, nullptr);
  std::array<int, 2> failure{};
  child_ = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child_ < 0) throw CannotRunHere(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child_ == 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prepare();
    std::vector<std::string> own = words;
    execv(program.c_str(), argv_of(own).data());
    _exit(write(failure[1], &errno, sizeof errno) < 0 ? 1 : 0);
  }
  close(failure[1]);
  int error = 0;
  const bool has_failed = read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  if (has_failed) throw cannot_run(program, error);
}

void RunningProgram::wait_for(Seconds limit) {
  const int64_t nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(limit).count();
  const timespec timeout{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  siginfo_t signal{};
  if (sigtimedwait(&awaited_, &signal, &timeout) > 0 && signal.si_signo != SIGCHLD) {
    is_interrupted_ |= status_.has_value();
    was_asked_to_end_ |= signal.si_signo != SIGUSR1 && signal.si_signo != SIGUSR2;
    // A signal from the terminal has reached the child already.
    if (!status_ && signal.si_code != SI_KERNEL) kill(child_, signal.si_signo);
  }
  if (int status = 0; !status_ && waitpid(child_, &status, WNOHANG) == child_) status_ = status;
}

int RunningProgram::wait() {
  while (!status_) wait_for(std::chrono::hours(1));
  return *status_;
}

int share_fate(int status) {
  if (WIFSIGNALED(status)) {
    constexpr rlimit kNoCore = {0, 0};
    setrlimit(RLIMIT_CORE, &kNoCore);
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    std::raise(WTERMSIG(status));
  }
  return WEXITSTATUS(status);
}

}  // namespace ptxrun::cli
