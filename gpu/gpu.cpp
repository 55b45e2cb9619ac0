#include "gpu/gpu.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "gpu/crash_location.h"
#include "gpu/launch_needs.h"
#include "gpu/messages.h"
#include "gpu/ptxas.h"
#include "grammar/outline.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

using Stage = Outcome::Stage;
using Status = Outcome::Status;

/// Making a context takes seconds on a busy machine, however quick the kernel.
constexpr Seconds kLeastTimeToStart{30};

/// The first byte of a worker's message.
enum class Reply : uint8_t { kStarted, kCompiled, kDone, kCannotRun };

void serve(const DriverOptions& options, Channel parent) try {
  // A cached compilation would hide a crash, and a lazy one would count as part of the run.
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  // If the driver is ptxrun's own, it stands for a GPU, which does not comment on its compiler.
  setenv("PTXRUN_DEPARTURE_NOTES", "off", 1);
  Driver driver(options);
  parent.send(wire::pack(Reply::kStarted, driver.info()));
  while (const std::optional<std::string> request = parent.receive()) {
    std::string_view rest = *request;
    const auto image = wire::take<ModuleImage>(rest);
    const auto launches = wire::take<std::vector<Launch>>(rest);
    const DriverResult result = driver.run(image, launches, [&] { parent.send(wire::pack(Reply::kCompiled)); });
    std::fflush(stdout);
    parent.send(wire::pack(Reply::kDone, result.outcomes, result.is_out_of_resources));
  }
} catch (const CannotRunHere& error) {
  parent.send(wire::pack(Reply::kCannotRun, std::string(error.what())));
}

/// The device's heap and its count of grids last as long as the context.
bool sees_earlier_launches(const Launch& launch) {
  return any_mentions(launch.files, "malloc") || any_mentions(launch.files, "%gridid");
}

}  // namespace

/// The parent's handle on the worker process. Its functions throw the Outcome of a crash or a hang, or CannotRunHere,
/// after which it must be replaced.
class Gpu::Worker {
 public:
  explicit Worker(const DriverOptions& options)
      : process_({&printed_, &crash_location_}, [&](Channel parent) {
          dup2(printed_.descriptor(), STDOUT_FILENO);
          report_crash_locations_to(crash_location_.descriptor());
          serve(options, parent);
        }) {}

  /// An idle worker sends nothing, so activity on its channel means that it has died.
  bool is_ready() const { return process_.is_ours() && !process_.channel().is_readable_within({}); }
  bool is_used() const { return is_used_; }

  DeviceInfo wait_for_start(Seconds deadline) {
    next_reply(Stage::kStarting, deadline);
    return wire::take<DeviceInfo>(rest_);
  }

  DriverResult run(const ModuleImage& image, std::span<const Launch> launches, Seconds deadline) {
    is_used_ = true;
    process_.channel().send(wire::pack(image, launches));
    if (next_reply(Stage::kCompiling, deadline) == Reply::kCompiled) next_reply(Stage::kRunning, deadline);
    DriverResult result{wire::take<std::vector<Outcome>>(rest_), wire::take<bool>(rest_)};
    const std::string printed = printed_.take();
    for (Outcome& outcome : result.outcomes) outcome.printed = printed;
    return result;
  }

 private:
  Reply next_reply(Stage stage, Seconds deadline) {
    if (!process_.channel().is_readable_within(deadline)) {
      throw Outcome{
          .status = Status::kTimedOut, .message = fmt::format("no answer in {} s", deadline.count()), .stage = stage};
    }
    std::optional<std::string> message = process_.channel().receive();
    if (!message) {
      throw Outcome{.status = Status::kCrashed,
                    .message = describe_exit(process_.wait()),
                    .stage = stage,
                    .crash_location = std::string(trim(crash_location_.take()))};
    }
    rest_ = message_ = std::move(*message);
    const auto reply = wire::take<Reply>(rest_);
    if (reply == Reply::kCannotRun) throw CannotRunHere(wire::take<std::string>(rest_));
    return reply;
  }

  MemoryFile printed_;
  MemoryFile crash_location_;
  ChildProcess process_;
  bool is_used_ = false;
  std::string message_;
  std::string_view rest_;  ///< The unread part of the last message.
};

Gpu::Gpu(DriverOptions options, Seconds deadline) : options_(std::move(options)), deadline_(deadline) {}
Gpu::~Gpu() = default;

Outcome Gpu::run(const Launch& launch, const Compilation& compilation) {
  if (worker_ != nullptr && worker_->is_used() && sees_earlier_launches(launch)) worker_.reset();
  DriverResult result = run_all(launch.files, {&launch, 1}, compilation);
  if (compilation.may_limit_registers && result.is_out_of_resources)
    result = run_all(launch.files, {&launch, 1}, compilation, registers_for_each_thread(launch.block));
  return std::move(result.outcomes.front());
}

std::vector<Outcome> Gpu::run_together(const PtxFile& module, std::span<const Launch> launches,
                                       const Compilation& compilation) {
  return launches.empty() ? std::vector<Outcome>() : run_all({&module, 1}, launches, compilation).outcomes;
}

const DeviceInfo& Gpu::info() try {
  if (!info_) start_worker();
  return *info_;
} catch (const Outcome& failure) {
  throw CannotRunHere("the driver did not start: " + failure.message);
}

void Gpu::start_worker() {
  worker_.reset();
  auto worker = std::make_unique<Worker>(options_);
  info_ = worker->wait_for_start(std::max(deadline_, kLeastTimeToStart));
  worker_ = std::move(worker);
}

ModuleImage Gpu::image_of(std::span<const PtxFile> files, const Compilation& compilation,
                          unsigned max_registers) const {
  ModuleImage image{{files.begin(), files.end()}, {}, compilation.level, max_registers};
  for (PtxFile& file : image.files) {
    use_line_feeds(file.text);
    if (syntax::has_pointer_into(file.text, ".shared"))
      throw CannotRunHere(file.name + " has a .ptr .shared parameter, which OpenCL loads and the CUDA driver does not");
  }
  if (compilation.ptxas.empty()) return image;
  const Ptxas ptxas{compilation.ptxas, compilation.level, info_->sm, files.size() > 1, deadline_, max_registers};
  for (const PtxFile& file : image.files) {
    std::variant<Bytes, Outcome> result = ptxas.compile(file);
    if (std::holds_alternative<Outcome>(result)) throw std::get<Outcome>(std::move(result));
    image.cubins.push_back(std::get<Bytes>(std::move(result)));
  }
  return image;
}

DriverResult Gpu::run_all(std::span<const PtxFile> files, std::span<const Launch> launches,
                          const Compilation& compilation, unsigned max_registers) try {
  if (worker_ == nullptr || !worker_->is_ready()) start_worker();
  const ModuleImage image = image_of(files, compilation, max_registers);
  std::unique_ptr<Worker> worker = std::move(worker_);  // It is put back unless it fails or faults.
  DriverResult result = worker->run(image, launches, deadline_);
  if (result.outcomes.front().status != Status::kFaulted) worker_ = std::move(worker);
  return result;
} catch (Outcome& failure) {
  if (info_) failure.device = info_->description();
  return {std::vector(launches.size(), failure)};
}

std::string driver_release() {
  // NVML is called without nvml.h, so that the build does not need it.
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (nvml == nullptr) return "";
  const auto succeeds = [&](const char* name, auto... arguments) {
    auto* const function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(nvml, name));
    return function != nullptr && function(arguments...) == 0;
  };
  std::array<char, 96> release{};
  if (succeeds("nvmlInit_v2")) {
    succeeds("nvmlSystemGetDriverVersion", release.data(), unsigned{release.size() - 1});
    succeeds("nvmlShutdown");
  }
  return release.data();
}

}  // namespace ptxrun
