#include "crosscheck/agent/ledger.h"

#include <fmt/format.h>

#include <thread>

#include "support/errors.h"

namespace ptxrun::agent {
namespace {

const char* spool_folder() {
  const char* const folder = std::getenv(crosscheck::Spool::kVariable);
  if (folder == nullptr) throw BadInput(fmt::format("{} is not set", crosscheck::Spool::kVariable));
  return folder;
}

}  // namespace

Ledger::Ledger()
    : spool_(spool_folder()),
      name_(fmt::format("{:020}-{}", std::chrono::steady_clock::now().time_since_epoch().count(), process_)) {}

std::optional<uint64_t> Ledger::take(Kernel& kernel) {
  static const std::string kPassedOver = "not chosen by --kernel or --skip";
  const std::scoped_lock lock(mutex_);
  if (++kernel.launches == 1 && !pattern_.takes(kernel.name)) kernel.excuse = kPassedOver;
  if (kernel.excuse.empty() && kernel.taken == settings_.launches) kernel.excuse = kLaterLaunch;
  if (kernel.excuse.empty() && kernel.launches > settings_.skip) {
    ++kernel.taken;
    last_skipped_.erase(&kernel);
    return kernel.launches;
  }
  count_skip(kernel, kernel.excuse.empty() ? kPassedOver : kernel.excuse);
  return std::nullopt;
}

void Ledger::skip(Kernel& kernel, const Unchecked& why) {
  const std::scoped_lock lock(mutex_);
  if (why.is_lasting) kernel.excuse = why.reason;
  count_skip(kernel, why.reason);
}

void Ledger::count_skip(const Kernel& kernel, const std::string& reason) {
  ++*(last_skipped_[&kernel] = &skipped_[&kernel][reason]);
  has_changed_ = true;
}

void Ledger::take_back_last_skip(const Kernel& kernel) {
  const std::scoped_lock lock(mutex_);
  if (uint64_t* const count = last_skipped_[&kernel]) --*count;
  has_changed_ = true;
}

void Ledger::retire(Kernel& kernel, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  kernel.excuse = reason;
}

void Ledger::hand_over(crosscheck::ObservedLaunch observed) {
  while (spool_.bytes_of_launches() > settings_.most_bytes) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  std::unique_lock lock(mutex_);
  const std::string name = fmt::format("{}-{:012}", name_, ++handed_over_);
  lock.unlock();
  spool_.add(name, std::move(observed));
}

void Ledger::note_device(const DeviceInfo& device) {
  const std::scoped_lock lock(mutex_);
  has_changed_ |= std::exchange(tally_.device, device.description()).empty();
}

void Ledger::note_problem(std::string problem) {
  const std::scoped_lock lock(mutex_);
  tally_.problem = std::move(problem);
  has_changed_ = true;
}

void Ledger::flush() {
  // A fork inherits the handlers that run at exit, and perhaps a locked mutex.
  if (getpid() != process_) return;
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_changed_, false)) return;
  tally_.skipped.clear();
  for (const auto& [kernel, reasons] : skipped_) {
    for (const auto& [reason, launches] : reasons) {
      if (launches > 0) tally_.skipped.push_back({kernel->name, reason, launches});
    }
  }
  try {
    spool_.write(name_, tally_);
  } catch (const std::exception&) {
    return;  // The process has outlived `ptxrun diff`, or the disk is full, which hand_over() reports.
  }
}

}  // namespace ptxrun::agent
