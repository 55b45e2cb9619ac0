#include "dropin/driver/metering.h"

#include "dropin/driver/modules.h"
#include "dropin/extensions.h"
#include "dropin/fatbin_wrapper.h"
#include "interp/launch/inputs/fatbin.h"
#include "interp/tally_folder.h"
#include "support/environment.h"

namespace ptxrun::dropin {
namespace {

struct Metering {
  std::string folder = environment_value(kTallyFolderVariable);
  bool covers = !folder.empty() && environment_value(kTallyCoverageVariable) == "on";
  bool profiles = !folder.empty() && environment_value(kTallyProfileVariable) == "on";
};

const Metering& metering() {
  static const Metering& only = *new Metering;  // Kernels may run during exit.
  return only;
}

void complain_of_lost_counts(const std::exception& error) {
  complain_once(std::string("some device code is left out of the counts: ") + error.what());
}

void store_if_it_has_lines(const Sources& sources) {
  const auto has_lines = [](const PtxFile& file) {
    return !file.name.starts_with('<') || contains(file.text, ".file");
  };
  if (std::ranges::none_of(sources.files, has_lines)) return;
  Sources linked = sources;
  link_grid_groups(linked);
  store_program(metering().folder, linked.files);
}

/// Whether it is worth unpacking. nvcc names the source of code that has lines, and a library such as PyTorch's has
/// gigabytes of other code.
bool may_have_lines(const FatbinWrapper& wrapper) {
  constexpr uint64_t kLargestUnnamed = 1 << 20;
  if (!begins_with(&wrapper, FatbinWrapper::kMagic) || wrapper.version == FatbinWrapper::kOfLinkedCode ||
      !begins_with(wrapper.fatbin, fatbin::kMagic))
    return true;
  const std::string_view bytes(static_cast<const char*>(wrapper.fatbin),
                               fatbin::size_at(static_cast<const std::byte*>(wrapper.fatbin)));
  return std::ranges::any_of(fatbin::entries_of(bytes), [](const fatbin::Entry& entry) {
    return !entry.source.empty() || (entry.kind == fatbin::Kind::kPtx && entry.size <= kLargestUnnamed);
  });
}

}  // namespace

/// It lives with its lowered kernel, as one of its analyses.
class KernelMeter {
 public:
  explicit KernelMeter(const machine::Kernel& kernel) : meter(metering().profiles) { meter.prepare(kernel); }

  observe::Meter meter;
  std::optional<SharedTally> tally;
};

ops::Options metered(ops::Options options) {
  options.counted = !metering().folder.empty();
  options.observed |= metering().profiles;
  return options;
}

void note_for_coverage(const Sources& sources) try {
  if (metering().covers) store_if_it_has_lines(sources);
} catch (const BadInput& error) {
  complain_of_lost_counts(error);
}

MeteredLaunch::MeteredLaunch(const CUfunc_st& function, KernelCall& call) : call_(call) {
  if (metering().folder.empty()) return;
  auto& own = function.code().analysis<KernelMeter>();
  try {
    CUmod_st& module = *function.module;
    if (module.stored_as.empty()) module.stored_as = store_program(metering().folder, module.compiled->sources.files);
    if (!own.tally) own.tally.emplace(metering().folder, module.stored_as, *module.compiled->program, own.meter);
  } catch (const BadInput& error) {
    complain_of_lost_counts(error);
    return;
  }
  meter_ = &own;
  own.meter.join(call.observers);
  call.counters = own.meter.counters();
}

MeteredLaunch::~MeteredLaunch() {
  if (meter_ != nullptr && meter_->tally)
    meter_->tally->add_launch(meter_->meter, {call_.grid, call_.block, call_.shared_bytes});
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

// It is called under the loader's lock, so it must not take the driver's.
CUresult ptxrunRegisterImage(const void* image) try {
  if (metering().covers && may_have_lines(*static_cast<const FatbinWrapper*>(image)))
    store_if_it_has_lines(sources_at(image));
  return CUDA_SUCCESS;
} catch (const std::exception&) {
  return CUDA_ERROR_INVALID_IMAGE;  // The cause is reported if the program loads it.
}
