#include "cli/repeated_input.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <utility>

#include "support/errors.h"

namespace ptxrun::cli {

RepeatedInput::RepeatedInput()
    : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)), is_stream_(start_ < 0 && isatty(STDIN_FILENO) == 0) {}

RepeatedInput::Feed::Feed(RepeatedInput& input) : input_(input) {
  if (input.start_ >= 0) lseek(STDIN_FILENO, input.start_, SEEK_SET);
  if (input.is_stream_ && (pipe2(data_.data(), O_CLOEXEC) != 0 || pipe2(end_of_run_.data(), O_CLOEXEC) != 0))
    throw CannotRunHere(std::string("cannot make a pipe: ") + std::strerror(errno));
}

RepeatedInput::Feed::~Feed() {
  close(end_of_run_[1]);
  if (pump_.joinable()) pump_.join();
  // The reading end has stayed open, so that the pump gets no SIGPIPE.
  for (const int descriptor : {end_of_run_[0], data_[0], data_[1]}) close(descriptor);
}

void RepeatedInput::Feed::attach() const {
  if (input_.is_stream_) dup2(data_[0], STDIN_FILENO);
}

void RepeatedInput::Feed::start() {
  if (!input_.is_stream_) return;
  pump_ = std::thread([this] {
    pump();
    close(std::exchange(data_[1], -1));
  });
}

bool RepeatedInput::Feed::wait_until_ready(int descriptor, short event) const {
  std::array<pollfd, 2> watched = {{{end_of_run_[0], POLLIN, 0}, {descriptor, event, 0}}};
  return TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) > 0 && watched[0].revents == 0;
}

void RepeatedInput::Feed::pump() {
  std::string& kept = input_.kept_;
  // A pipe that is ready takes this much without waiting.
  std::array<char, PIPE_BUF> part{};
  for (size_t sent = 0; wait_until_ready(data_[1], POLLOUT);) {
    if (sent == kept.size()) {
      const ssize_t size = wait_until_ready(STDIN_FILENO, POLLIN) ? read(STDIN_FILENO, part.data(), part.size()) : 0;
      if (size <= 0) return;
      kept.append(part.data(), static_cast<size_t>(size));
    }
    const ssize_t size = write(data_[1], &kept[sent], std::min(kept.size() - sent, part.size()));
    if (size < 0) return;
    sent += static_cast<size_t>(size);
  }
}

}  // namespace ptxrun::cli
