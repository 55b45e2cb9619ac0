#include "debug/replica.h"

#include <sys/socket.h>
#include <unistd.h>

#include "support/errors.h"

namespace ptxrun::debug {

Replica::Replica(Channel channel) : channel_(channel) {
  try {
    progress_ = receive<Progress>();
  } catch (...) {
    hang_up();
    throw;
  }
}

void Replica::run(Leg leg) {
  send([](Worker& worker, Leg asked) { worker.run(asked); }, leg);
  progress_ = receive<Progress>();
}

void Replica::look() {
  progress_ = call([](Worker& worker) {
    worker.goal().look();
    return worker.take_progress();
  });
}

std::unique_ptr<Replica> Replica::fork() {
  send([](Worker& worker) { worker.split(); });
  const Channel other = channel_.send_channel();
  try {
    receive<void>();
  } catch (...) {
    close(other.descriptor());
    throw;
  }
  return std::make_unique<Replica>(other);
}

std::string Replica::receive_reply() const {
  const std::optional<std::string> reply = channel_.receive();
  if (!reply) throw CannotRunHere("a process that runs the kernel has died, perhaps for want of memory");
  std::string_view rest = *reply;
  const auto status = wire::take<Worker::Status>(rest);
  if (status == Worker::Status::kBadInput) throw BadInput(std::string(rest));
  if (status == Worker::Status::kCannotRunHere) throw CannotRunHere(std::string(rest));
  return std::string(rest);
}

void Replica::hang_up() const {
  shutdown(channel_.descriptor(), SHUT_RDWR);
  close(channel_.descriptor());
}

}  // namespace ptxrun::debug
