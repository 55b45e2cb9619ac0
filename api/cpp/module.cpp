#include "api/cpp/module.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "api/cpp/caller.h"
#include "api/cpp/common.h"
#include "api/cpp/mapped_arrays.h"
#include "interp/compile.h"
#include "interp/function_harness.h"
#include "interp/globals.h"
#include "interp/kernel_arguments.h"
#include "interp/loaded_program.h"
#include "interp/machine/supervisor.h"
#include "interp/sanitize/sanitizer.h"
#include "interp/snippet.h"
#include "support/errors.h"

namespace ptxrun::library {
namespace {

/// A fork waits for these, so that the child finds neither the parser's tables nor a module half changed.
struct Locks {
  std::mutex parser;
  std::mutex modules;
};

Locks& locks() {
  static Locks all;
  const auto unlock = [] {
    all.modules.unlock();
    all.parser.unlock();
  };
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { std::lock(all.parser, all.modules); }, unlock, unlock);
  return all;
}

std::vector<Bytes> split_values(std::span<const std::byte> values, const ir::Function& kernel) {
  std::vector<Bytes> arguments;
  arguments.reserve(kernel.signature.inputs.size());
  const auto* next = values.data();
  for (const ir::Parameter& parameter : kernel.signature.inputs) {
    arguments.emplace_back(next, next + parameter.size);
    next += parameter.size;
  }
  return arguments;
}

KernelCall call_of(const Shape& shape, std::span<const Bytes> arguments, Caller& caller) {
  return {.grid = dimensions_of(shape.grid),
          .block = dimensions_of(shape.block),
          .shared_bytes = shape.shared_bytes,
          .arguments = arguments,
          .print = [&caller](std::string_view text) { caller.print(text); },
          .cluster = shape.cluster.x != 0 ? std::optional(dimensions_of(shape.cluster)) : std::nullopt,
          .cooperative = shape.is_cooperative != 0,
          .host = &caller,
          .holds_printed_text = caller.holds_printed_text()};
}

}  // namespace

struct Module::Device {
  Device(std::shared_ptr<const ir::Program> program, const ops::Options& options)
      : memory(options.profile.limits), loaded(std::move(program), memory, options) {}

  machine::GlobalMemory memory;
  LoadedProgram loaded;
};

/// Gives one launch the sole use of a device.
class Module::Lease {
 public:
  explicit Lease(Module& module) : module_(module) {
    const std::lock_guard lock(locks().modules);
    if (module.idle_.empty()) module.idle_.push_back(module.make_device());
    device_ = std::move(module.idle_.back());
    module.idle_.pop_back();
  }
  ~Lease() {
    const std::lock_guard lock(locks().modules);
    module_.idle_.push_back(std::move(device_));
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  Device* operator->() const { return device_.get(); }

 private:
  Module& module_;
  std::unique_ptr<Device> device_;
};

Module::Module(Selection code, const InputOptions& inputs, isa::CompilerRelease compiler, const Options& options,
               sanitize::Suppressions suppressions)
    : options_(options), suppressions_(std::move(suppressions)), gpu_(isa::default_profile()) {
  {
    const std::lock_guard lock(locks().parser);
    complete_snippets(code, inputs);
    // Functions that were read on demand would change the program under the launches of other threads.
    program_ = compile(code.files);
  }
  if (code.gpu != nullptr) gpu_ = *code.gpu;
  gpu_.compiler.release = compiler;
  for (const std::string& line : notices_.lines_for(notes_on_initializers(*program_, gpu_.compiler))) inputs.warn(line);
  variables_ = static_variables_of(*program_);
  const auto is_atomic = [](const ir::Instruction& each) {
    return each.has(Effect::kAtomic) && each.effects().may_store(isa::Space::kGlobal);
  };
  for (const auto& module : program_->modules()) {
    for (const ir::Function& function : module->functions) {
      has_heap_ |= ir::system_call_named(function.name) == ir::SystemCall::kMalloc;
      has_atomics_ |= std::ranges::any_of(function.body, is_atomic);
    }
  }
  idle_.push_back(make_device());
}

Module::~Module() = default;

std::unique_ptr<Module::Device> Module::make_device() {
  auto device = std::make_unique<Device>(
      program_, ops::Options{.profile = gpu_.with_contraction(options_.contracts),
                             .async = options_.lands_late ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly,
                             .schedule = options_.schedule,
                             .observed = options_.sanitizes,
                             .cores = options_.cores});
  host_addresses_.resize(variables_.size());
  for (size_t i = 0; i < variables_.size(); ++i) {
    const uint64_t address = device->loaded.image().generic_address_of(*variables_[i]);
    std::byte* const storage = device->memory.region_near(address).at(address);
    // A module with variables needs a second device only if a fork has taken away the thread that had the first.
    if (host_addresses_[i] != nullptr) std::copy_n(host_addresses_[i], variables_[i]->size, storage);
    host_addresses_[i] = storage;
  }
  return device;
}

std::byte* Module::host_address_of(size_t variable) {
  const std::lock_guard lock(locks().modules);
  return host_addresses_.at(variable);
}

void Module::take_variables_from(const Module& earlier) {
  Device fresh(earlier.program_, {});
  const auto address_of = [&](const ir::Variable* variable) {
    return fresh.loaded.image().generic_address_of(*variable);
  };
  const auto is_address = [&](uint64_t word) {
    return std::ranges::any_of(earlier.variables_,
                               [&](const auto* each) { return word - address_of(each) <= each->size; });
  };
  for (size_t i = 0; i < earlier.variables_.size(); ++i) {
    const ir::Variable& variable = *earlier.variables_[i];
    const std::byte* const value = earlier.host_addresses_[i];
    const uint64_t address = address_of(&variable);
    if (std::equal(value, value + variable.size, fresh.memory.region_near(address).at(address))) continue;
    bool may_hold_address = earlier.has_heap_;
    for (uint64_t at = 0; at + sizeof(uint64_t) <= variable.size; at += sizeof(uint64_t))
      may_hold_address |= is_address(load_as<uint64_t>(value + at));
    const auto is_it = [&](const ir::Variable* each) {
      return each->name == variable.name && each->size == variable.size;
    };
    if (may_hold_address || std::ranges::count_if(variables_, is_it) != 1) {
      throw BadInput("the source must be compiled again for this name, and the value of '" + variable.name +
                     "' would not survive that; look the name up before the first launch");
    }
    const auto own = static_cast<size_t>(std::ranges::find_if(variables_, is_it) - variables_.begin());
    std::copy_n(value, variable.size, host_addresses_[own]);
  }
}

const ir::Function& Module::harness_of(const ir::Function& routine, uint64_t value_bytes) {
  uint64_t open_size = value_bytes - routine.signature.results.size() * sizeof(uint64_t);
  for (const ir::Parameter& input : routine.signature.inputs) open_size -= input.size;
  const std::lock_guard lock(locks().parser);
  std::unique_ptr<const ir::Module>& harness = harnesses_[{&routine, open_size}];
  if (harness == nullptr) harness = harness_for(routine, open_size);
  return harness->functions.back();
}

Module::Findings Module::launch(const ir::Function& routine, const Shape& shape, std::span<const std::byte> values,
                                std::span<const HostArray> arrays, Caller& caller) {
  const ir::Function& kernel = routine.is_kernel ? routine : harness_of(routine, values.size());
  const Lease device(*this);
  std::vector<Bytes> arguments = split_values(values, kernel);
  MappedArrays mapped(device->memory, has_atomics_);
  mapped.pass(arrays, arguments);

  KernelCall call = call_of(shape, arguments, caller);
  if (std::ranges::count(kernel.signature.inputs, isa::Space::kShared, &ir::Parameter::pointee) != 0) {
    Launch offsets;
    offsets.shared_bytes = call.shared_bytes;
    offsets.arguments.resize(arguments.size());
    allocate_shared_pointers(offsets, kernel, device->loaded.lowered(kernel).dynamic_shared_offset, arguments);
  }
  if (options_.max_steps != 0) call.max_steps = options_.max_steps;
  machine::Supervisor::Settings settings{.is_cancelled = [&] { return caller.has_cancelled(); }};
  if (options_.timeout != 0) settings.timeout.emplace(options_.timeout);
  machine::Supervisor supervisor(std::move(settings));
  call.supervisor = &supervisor;
  std::optional<sanitize::Sanitizer> sanitizer;
  if (options_.sanitizes)
    call.observers = sanitizer.emplace(sanitize::Options{.ends_program = options_.reports_leaks}).observers();

  machine::DepartureLog departures;
  call.departures = &departures;

  Findings findings;
  try {
    device->loaded.launch(kernel, call);
  } catch (Fault& fault) {
    // The user has never seen the harness.
    fault.kernel = routine.name;
    if (!routine.is_kernel && fault.stack.size() > 1) fault.stack.pop_back();
    findings.fault = std::move(fault);
  }
  if (sanitizer) findings.reports = sanitizer->reports.all();
  std::erase_if(findings.reports, [&](const sanitize::Report& report) {
    return suppressions_.applied_to(sanitize::finding_of(report)).is_suppressed();
  });
  if (const std::vector<DepartureNote> notes = notes_in(departures, gpu_.compiler); !notes.empty()) {
    const std::lock_guard lock(locks().modules);
    findings.warnings = notices_.lines_for(notes);
  }
  return findings;
}

}  // namespace ptxrun::library
