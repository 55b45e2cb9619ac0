#include "gpu/gpu.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

using nlohmann::json;

/// A file in memory that a worker writes and its parent reads afterward. Unlike a pipe, it never fills.
class SharedFile {
 public:
  SharedFile() : descriptor_(memfd_create("ptxrun", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw CannotRunHere(fmt::format("cannot start a worker: {}", std::strerror(errno)));
  }
  ~SharedFile() { close(descriptor_); }
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  int descriptor() const { return descriptor_; }
  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

json encode(const Outcome& outcome) {
  json buffers = json::array();
  for (const Bytes& buffer : outcome.buffers) buffers.push_back(as_text(buffer));
  return {{"status", outcome.status},
          {"message", outcome.message},
          {"device", outcome.device},
          {"buffers", std::move(buffers)}};
}

Outcome decode(const json& report) {
  if (report.is_string()) throw CannotRunHere(report.get<std::string>());
  Outcome outcome{.status = report["status"], .message = report["message"], .device = report["device"]};
  for (const json& buffer : report["buffers"]) {
    const auto bytes = as_bytes(buffer.get_ref<const std::string&>());
    outcome.buffers.emplace_back(bytes.begin(), bytes.end());
  }
  return outcome;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the worker must die, and not unwind into its parent's code.
[[noreturn]] void work(const DriverOptions& options, const Launch& launch, const SharedFile& report,
                       const SharedFile& printed) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(printed.descriptor(), STDOUT_FILENO);
  json result;
  try {
    result = encode(Driver(options).run(launch));
  } catch (const CannotRunHere& error) {
    result = error.what();
  }
  std::fflush(stdout);
  std::string packed;
  json::to_msgpack(result, packed);
  write_file(report.path(), packed);
  _exit(0);
}

/// The worker's status, or nothing if it had to be killed.
std::optional<int> wait_for(pid_t worker, std::chrono::duration<double> limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  while (waitpid(worker, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(worker, SIGKILL);
      waitpid(worker, &status, 0);
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

}  // namespace

Outcome Gpu::run(const Launch& launch) {
  const SharedFile report;
  const SharedFile printed;
  std::fflush(nullptr);  // Or the worker would write our buffered output again.
  const pid_t worker = fork();
  if (worker < 0) throw CannotRunHere(fmt::format("cannot start a worker: {}", std::strerror(errno)));
  if (worker == 0) work(options_, launch, report, printed);

  const std::optional<int> status = wait_for(worker, deadline_);
  if (!status) return {Outcome::Status::kTimedOut, fmt::format("no answer in {} s", deadline_.count())};
  const json result = json::from_msgpack(read_file(report.path()), true, false);
  if (result.is_discarded()) {
    return {Outcome::Status::kCrashed,
            WIFSIGNALED(*status) ? strsignal(WTERMSIG(*status)) : fmt::format("exit status {}", WEXITSTATUS(*status))};
  }
  Outcome outcome = decode(result);
  outcome.printed = read_file(printed.path());
  return outcome;
}

}  // namespace ptxrun
