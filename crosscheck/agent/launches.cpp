#include "crosscheck/agent/launches.h"

#include <fmt/format.h>

#include "support/source_names.h"

namespace ptxrun::agent {
namespace {

/// A kernel may be waiting for the host or for a later launch, so the agent never holds the program up for long.
Seconds patience() { return std::min(Seconds(2), the<Ledger>().settings().deadline); }

class LoneObservation final : public Attendant {
 public:
  LoneObservation(const LaunchRequest& request, Kernel& kernel, uint64_t number)
      : observation_(request, kernel, number, solitude_) {}
  void finish(bool has_succeeded) override { observation_.finish(has_succeeded); }

 private:
  Solitude solitude_;
  Observation observation_;
};

}  // namespace

bool is_being_captured(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return open_captures > 0 &&
         (cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE);
}

Solitude::Solitude() : is_alone_(the<Gate>().close(patience())) {}

void Solitude::require_quiet() const {
  if (!is_alone_) throw Unchecked{"another thread was waiting for the GPU"};
  if (open_captures > 0) throw Unchecked{"another stream was being captured"};
}

void Observation::accounting_for_failure(const std::function<void()>& step) {
  try {
    const InContext current(context_);
    return step();
  } catch (const Unchecked& why) {
    the<Ledger>().skip(kernel_, why);
  } catch (const std::exception& error) {
    the<Ledger>().skip(kernel_, {std::string(split_once(error.what(), '\n').first), true});
  }
  observed_ = nullptr;
}

Observation::Observation(const LaunchRequest& request, Kernel& kernel, uint64_t number, const Solitude& solitude)
    : kernel_(kernel), context_(context_of(request.stream)), observed_(std::make_shared<crosscheck::ObservedLaunch>()) {
  accounting_for_failure([&] {
    observed_->title = fmt::format("launch {} of {}", number, demangled(kernel.name));
    observed_->device = current_device();
    the<Ledger>().note_device(observed_->device);
    if (observed_->device.profile() == nullptr) throw Unchecked{"ptxrun does not model this GPU", true};
    const std::shared_ptr<CodeImage> image = kernel.image.lock();
    if (image == nullptr) throw Unchecked{"no PTX", true};
    solitude.require_quiet();
    const Code& code = image->code_of(function_of(request.handle), observed_->device);
    observed_->compiler = code.compiler;
    const std::optional<CUresult> earlier = the<Watchdog>().synchronize(context_, patience());
    if (!earlier) throw Unchecked{"earlier work did not finish, and may have been waiting for it"};
    if (*earlier != CUDA_SUCCESS) throw Unchecked{"earlier work had failed"};
    origins_ = copy_inputs(request, kernel.name, code, the<Ledger>().settings().most_bytes, *observed_);
  });
  timed_.emplace(Watchdog::Work{.context = context_, .kernel = &kernel, .observed = observed_}, request.stream);
}

void Observation::finish(bool has_succeeded) {
  timed_->finish(has_succeeded);
  if (observed_ == nullptr) return;
  accounting_for_failure([&] {
    const std::optional<CUresult> result = the<Watchdog>().synchronize(context_, patience());
    if (!result)
      throw Unchecked{
          fmt::format("it ran for more than {} s, and may have been waiting for the program", patience().count()),
          true};
    the<Watchdog>().forget(observed_.get());
    if (*result == CUDA_SUCCESS && !has_succeeded) throw Unchecked{"the driver refused the launch"};
    if (*result == CUDA_SUCCESS) {
      copy_changes(origins_, *observed_);
    } else {
      observed_->outcome = {.status = Outcome::Status::kFaulted, .message = name_of(*result)};
    }
    uint64_t bytes = 0;
    for (const Buffer& buffer : observed_->launch.buffers) bytes += buffer.data.size();
    if (bytes >= the<Ledger>().settings().large_bytes) the<Ledger>().retire(kernel_, Ledger::kLaterLaunch);
    the<Ledger>().hand_over(std::move(*observed_));
  });
}

std::unique_ptr<Attendant> attend_launch(const LaunchRequest& request) {
  if (is_being_captured(request.stream)) return nullptr;
  const CUcontext context = context_of(request.stream);
  Kernel& kernel = the<Kernels>().kernel_of(request.handle);
  if (const std::optional<uint64_t> number = the<Ledger>().take(kernel))
    return std::make_unique<LoneObservation>(request, kernel, *number);
  return std::make_unique<TimedLaunch>(Watchdog::Work{.context = context, .kernel = &kernel}, request.stream);
}

}  // namespace ptxrun::agent
