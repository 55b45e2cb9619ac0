#include "gpu/ptxas.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "gpu/crash_location.h"
#include "gpu/crash_reporter/image.h"
#include "grammar/lexer.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

using Status = Outcome::Status;

/// What follows "sm_" in the file's .target, as in "90a".
std::string_view target_of(std::string_view text) {
  syntax::Lexer lexer(text);
  bool in_target = false;
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (in_target && token.starts_with("sm_")) return token.substr(3);
    in_target |= token == ".target";
  }
  return "";
}

Outcome failure(Status status, std::string message) {
  return {.status = status, .message = std::move(message), .stage = Outcome::Stage::kCompiling};
}

/// A script that wraps ptxas reports its signal as the shell does. ptxas reports a failed assertion itself.
bool is_crash(int status, std::string_view log) {
  return WIFSIGNALED(status) || (WEXITSTATUS(status) > 128 && WEXITSTATUS(status) < 160) ||
         tells_of_internal_error(log);
}

void preload(const std::string& library) {
  const char* const others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", (others != nullptr ? fmt::format("{}:{}", others, library) : library).c_str(), 1);
}

/// Removes the crash reporter's lines, and returns the first location. Later ones are of the clean-up.
std::string take_crash_location(std::string& log) {
  const size_t prefix = std::strlen(kCrashLocationPrefix);
  std::string first;
  for (size_t at = 0; (at = log.find(kCrashLocationPrefix, at)) != std::string::npos;) {
    const std::string location(split_once(std::string_view(log).substr(at + prefix), '\n').first);
    if (first.empty()) first = location;
    log.erase(at, prefix + location.size() + 1);
  }
  return first;
}

}  // namespace

std::string architecture_for(std::string_view text, unsigned sm) {
  const std::string_view target = target_of(text);
  const bool is_tied = target.ends_with('a') || target.ends_with('f');
  return sm == 0 || is_tied ? fmt::format("sm_{}", target) : fmt::format("sm_{}", sm);
}

std::string version_of_ptxas(const std::string& program) {
  const MemoryFile said;
  const ChildProcess child({&said}, [&](Channel /*parent*/) {
    dup2(said.descriptor(), STDOUT_FILENO);
    dup2(said.descriptor(), STDERR_FILENO);
    execlp(program.c_str(), program.c_str(), "--version", nullptr);
  });
  child.channel().is_readable_within(Seconds(10));
  const std::string text = said.take();
  const size_t release = text.find("release ");
  return release == std::string::npos ? "unknown"
                                      : std::string(split_once(std::string_view(text).substr(release), '\n').first);
}

std::variant<Bytes, Outcome> Ptxas::compile(const PtxFile& file) const {
  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile log;
  const MemoryFile reporter;
  write_file(reporter.path(), crash_reporter_image());
  write_file(input.path(), file.clean_text());
  std::vector<std::string> words = {program, "-arch=" + architecture_for(file.clean_text(), sm),
                                    fmt::format("-O{}", level)};
  if (relocatable) words.emplace_back("-c");
  if (max_registers != 0) words.push_back(fmt::format("--maxrregcount={}", max_registers));
  words.insert(words.end(), {"-o", output.path(), input.path()});

  ChildProcess child({&input, &output, &log, &reporter}, [&](Channel parent) {
    dup2(log.descriptor(), STDOUT_FILENO);
    dup2(log.descriptor(), STDERR_FILENO);
    preload(reporter.path());
    execvp(words.front().c_str(), argv_of(words).data());
    parent.send(std::strerror(errno));
  });
  if (!child.channel().is_readable_within(deadline))
    return failure(Status::kTimedOut, fmt::format("no answer in {} s", deadline.count()));
  if (const auto error = child.channel().receive())
    throw CannotRunHere(fmt::format("cannot run {}: {}", program, *error));

  const int status = child.wait();
  if (status == 0) {
    const std::string cubin = output.take();
    return Bytes(as_bytes(cubin).begin(), as_bytes(cubin).end());
  }
  std::string said = log.take();
  std::string location = take_crash_location(said);
  said = std::string(trim(said));
  for (size_t at = 0; (at = said.find(input.path(), at)) != std::string::npos; at += file.name.size())
    said.replace(at, input.path().size(), file.name);
  Outcome outcome = failure(is_crash(status, said) ? Status::kCrashed : Status::kRejected,
                            describe_exit(status) + (said.empty() ? "" : ": " + said));
  if (outcome.status == Status::kCrashed) outcome.crash_location = std::move(location);
  return outcome;
}

}  // namespace ptxrun
