#include "debug/process.h"

#include <sys/socket.h>
#include <unistd.h>

#include "support/errors.h"

namespace ptxrun::debug {

Process::Process(Channel channel) : channel_(channel) {
  try {
    progress_ = receive<Progress>();
  } catch (...) {
    hang_up();
    throw;
  }
}

void Process::run(TimeSlice slice) {
  send([](Stub& stub, TimeSlice asked) { stub.run(asked); }, slice);
  update(receive<Progress>());
}

void Process::check_now() {
  update(call([](Stub& stub) {
    stub.monitor().on_tick();
    return stub.take_progress();
  }));
}

void Process::update(Progress progress) {
  copied = std::min(copied + progress.faulted - progress_.faulted, progress.resident);
  progress_ = std::move(progress);
}

std::unique_ptr<Process> Process::fork() {
  send([](Stub& stub) { stub.fork_child(); });
  const Channel other = channel_.send_channel();
  try {
    receive<void>();
  } catch (...) {
    close(other.descriptor());
    throw;
  }
  return std::make_unique<Process>(other);
}

std::string Process::receive_reply() const {
  const std::optional<std::string> reply = channel_.receive();
  if (!reply) throw CannotRunHere("a process that runs the kernel has died, perhaps for want of memory");
  std::string_view rest = *reply;
  const auto status = wire::take<Stub::Status>(rest);
  if (status == Stub::Status::kBadInput) throw BadInput(std::string(rest));
  if (status == Stub::Status::kCannotRunHere) throw CannotRunHere(std::string(rest));
  return std::string(rest);
}

void Process::hang_up() const {
  shutdown(channel_.descriptor(), SHUT_RDWR);
  close(channel_.descriptor());
}

}  // namespace ptxrun::debug
