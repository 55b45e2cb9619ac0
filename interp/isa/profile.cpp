// docs/reference/gpus.md says where each figure comes from.
#include "interp/isa/profile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <vector>

#include "support/bytes.h"
#include "support/errors.h"

namespace ptxrun::isa {
namespace {

using enum Microarchitecture;
using numerics::TensorArithmetic;

constexpr uint32_t kKiB = 1024;
constexpr uint32_t kMiB = 1024 * kKiB;

constexpr auto kTuringCarveouts = std::to_array<uint32_t>({32, 64});
constexpr auto kLaterCarveouts = std::to_array<uint32_t>({8, 16, 32, 64, 100, 132, 164, 196, 228});

/// The limits in which GPUs differ. Those from `blocks` to `shared_kibibytes` are for one multiprocessor.
struct Sizes {
  uint32_t multiprocessors;
  uint32_t blocks;
  uint32_t warps;
  uint32_t shared_kibibytes;
  uint32_t cluster_blocks;
  uint64_t memory_gibibytes;
};

constexpr Profile describe_gpu(std::string_view id, std::string_view name, Microarchitecture generation, uint32_t sm,
                               const Sizes& sizes, const TensorArithmetic& arithmetic, const Board& board) {
  const bool is_turing = generation == kTuring;
  const uint32_t reserved = is_turing ? 0 : kKiB;
  return {.id = id,
          .name = name,
          .generation = generation,
          .architecture = {sm, generation >= kHopper ? 'a' : '\0'},
          .is_measured = generation == kHopper,
          .limits = {.multiprocessors = sizes.multiprocessors,
                     .blocks_per_multiprocessor = sizes.blocks,
                     .warps_per_multiprocessor = sizes.warps,
                     .registers_per_multiprocessor = 65536,
                     .max_cluster_blocks = sizes.cluster_blocks,
                     .portable_cluster_blocks = std::min(sizes.cluster_blocks, 8U),
                     .reserved_shared_bytes = reserved,
                     .reserved_shared_bytes_in_use = std::min(reserved, 288U),
                     .shared_granule = is_turing ? 256U : 128U,
                     .default_shared_bytes = 48 * kKiB,
                     .max_shared_bytes = sizes.shared_kibibytes * kKiB - reserved,
                     .carveouts = is_turing ? std::span<const uint32_t>(kTuringCarveouts) : kLaterCarveouts,
                     .max_stack_bytes = 512 * kKiB,
                     .default_stack_bytes = kKiB,
                     .heap_bytes = uint64_t{8} * kMiB,
                     .memory_bytes = sizes.memory_gibibytes << 30},
          .board = board,
          .tensor_arithmetic = arithmetic,
          .compiler = {.contracts = true,
                       .has_local_atomics = true,
                       .parameter_base = generation < kHopper    ? 0x160U
                                         : generation == kHopper ? 0x210U
                                                                 : 0x380U}};
}

/// Turing, Ampere and Ada add alike, as far as each has the types.
constexpr TensorArithmetic kSumsOf8 = {
    .half = {8, 24, -132, -20}, .tf32 = {4, 24, -132, -20}, .fp8 = {16, 13, -132, -20}, .has_fp8_mma = true};
constexpr TensorArithmetic kHopperSums = {
    .half = {16, 25, -133, -21}, .tf32 = {8, 25, -133, -21}, .fp8 = {32, 13, -133, -21}, .has_fp8_mma = false};
constexpr TensorArithmetic kSm100Sums = {
    .half = {16, 25, -133, -21}, .tf32 = {8, 25, -133, -21}, .fp8 = {32, 25, -133, -21}, .has_fp8_mma = false};
constexpr TensorArithmetic kSm120Sums = {
    .half = {16, 25, -133, -21}, .tf32 = {8, 25, -133, -21}, .fp8 = {32, 25, -133, -21}, .has_fp8_mma = true};

enum BoardFeature : uint8_t { kEcc = 1, kIntegrated = 2, kPeers = 4, kNvlink = 8, kMulticast = 16 };
constexpr uint32_t kServer = kEcc | kPeers | kNvlink | kMulticast;

/// Clocks are in MHz, and caches in KiB.
constexpr Board board_of(uint32_t clock, uint32_t memory_clock, uint32_t bus_bits, uint32_t l2, uint32_t persisting_l2,
                         uint32_t cores, uint32_t f32_to_f64_speed, uint32_t copy_engines, uint32_t features) {
  return {.clock_kilohertz = 1000 * clock,
          .memory_clock_kilohertz = 1000 * memory_clock,
          .memory_bus_bits = bus_bits,
          .l2_bytes = l2 * kKiB,
          .max_persisting_l2_bytes = persisting_l2 * kKiB,
          .cores_per_multiprocessor = cores,
          .f32_to_f64_speed = f32_to_f64_speed,
          .copy_engines = copy_engines,
          .has_ecc = (features & kEcc) != 0,
          .is_integrated = (features & kIntegrated) != 0,
          .has_peer_access = (features & kPeers) != 0,
          .has_nvlink = (features & kNvlink) != 0,
          .has_multicast = (features & kMulticast) != 0};
}

constexpr std::array kProfiles = {
    describe_gpu("t4", "Tesla T4", kTuring, 75, {40, 16, 32, 64, 0, 15}, kSumsOf8,
                 board_of(1590, 5001, 256, 4096, 0, 64, 32, 3, kEcc | kPeers)),
    describe_gpu("a100", "NVIDIA A100", kAmpere, 80, {108, 32, 64, 164, 0, 80}, kSumsOf8,
                 board_of(1410, 1593, 5120, 40960, 25600, 64, 2, 3, kEcc | kPeers | kNvlink)),
    describe_gpu("rtx3090", "NVIDIA GeForce RTX 3090", kAmpere, 86, {82, 16, 48, 100, 0, 24}, kSumsOf8,
                 board_of(1695, 9751, 384, 6144, 4224, 128, 64, 2, kPeers | kNvlink)),
    describe_gpu("orin", "NVIDIA Orin", kAmpere, 87, {16, 16, 48, 164, 0, 64}, kSumsOf8,
                 board_of(1300, 3199, 256, 4096, 2816, 128, 64, 2, kIntegrated)),
    // NVIDIA names no product of sm_88 or sm_107, so their sizes as a whole are those of the entry above.
    describe_gpu("sm_88", "NVIDIA Ampere GPU", kAmpere, 88, {16, 16, 48, 100, 0, 64}, kSumsOf8,
                 board_of(1300, 3199, 256, 4096, 2816, 128, 64, 2, kIntegrated)),
    describe_gpu("l40s", "NVIDIA L40S", kAda, 89, {142, 24, 48, 100, 0, 48}, kSumsOf8,
                 board_of(2520, 9001, 384, 98304, 67584, 128, 64, 2, kEcc | kPeers)),
    describe_gpu("rtx4090", "NVIDIA GeForce RTX 4090", kAda, 89, {128, 24, 48, 100, 0, 24}, kSumsOf8,
                 board_of(2520, 10501, 384, 73728, 50688, 128, 64, 2, 0)),
    describe_gpu("h100", "NVIDIA H100", kHopper, 90, {132, 32, 64, 228, 16, 80}, kHopperSums,
                 board_of(1980, 2619, 5120, 51200, 32000, 128, 2, 3, kServer)),
    describe_gpu("b200", "NVIDIA B200", kBlackwell, 100, {148, 32, 64, 228, 16, 180}, kSm100Sums,
                 board_of(1965, 3996, 7680, 129536, 80960, 128, 2, 4, kServer)),
    describe_gpu("b300", "NVIDIA B300", kBlackwell, 103, {148, 32, 64, 228, 16, 268}, kSm100Sums,
                 board_of(2032, 3996, 7680, 129536, 80960, 128, 64, 4, kServer)),
    describe_gpu("sm_107", "NVIDIA Rubin GPU", kRubin, 107, {148, 16, 32, 228, 16, 268}, kSm100Sums,
                 board_of(2032, 3996, 7680, 129536, 80960, 128, 64, 4, kServer)),
    describe_gpu("thor", "NVIDIA Thor", kBlackwell, 110, {20, 24, 48, 228, 8, 128}, kSm100Sums,
                 board_of(1575, 4266, 256, 32768, 20480, 128, 64, 1, kIntegrated)),
    describe_gpu("rtx5090", "NVIDIA GeForce RTX 5090", kBlackwell, 120, {170, 24, 48, 100, 8, 32}, kSm120Sums,
                 board_of(2407, 14001, 512, 98304, 61440, 128, 64, 2, 0)),
    describe_gpu("gb10", "NVIDIA GB10", kBlackwell, 121, {48, 24, 48, 100, 8, 128}, kSm120Sums,
                 board_of(2418, 8533, 256, 24576, 15360, 128, 64, 1, kIntegrated)),
};

}  // namespace

uint64_t Limits::occupancy(uint64_t warps, uint64_t shared_bytes) const {
  const uint64_t taken = align_up(std::max<uint64_t>(reserved_shared_bytes + shared_bytes, 1), shared_granule);
  return std::min<uint64_t>(
      {blocks_per_multiprocessor, warps_per_multiprocessor / warps, shared_bytes_per_multiprocessor() / taken});
}

std::string_view format_as(Microarchitecture generation) {
  constexpr std::array kNames = {"Turing", "Ampere", "Ada", "Hopper", "Blackwell", "Rubin"};
  return kNames.at(static_cast<size_t>(generation));
}

bool Profile::loads(Architecture target) const {
  return architecture.includes(target.suffix != 0 ? target.as_now_named() : target);
}

std::span<const Profile> all_profiles() { return kProfiles; }

const Profile& default_profile() {
  constexpr const Profile* kDefault = &*std::ranges::find(kProfiles, std::string_view("h100"), &Profile::id);
  return *kDefault;
}

const Profile* find_profile(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const uint32_t sm = parse_architecture(lower).value_or(Architecture()).as_now_named().sm;
  for (const Profile& profile : kProfiles) {
    if (profile.id == lower || profile.architecture.sm == sm) return &profile;
  }
  return nullptr;
}

const Profile& profile_named(std::string_view name) {
  if (const Profile* const found = find_profile(name)) return *found;
  std::vector<std::string> names;
  names.reserve(kProfiles.size());
  for (const Profile& each : kProfiles) {
    names.push_back(each.id.starts_with("sm_") ? std::string(each.id)
                                               : fmt::format("{} (sm_{})", each.id, each.architecture.sm));
  }
  throw BadInput(fmt::format("ptxrun does not model the GPU '{}'; it has {}", name, fmt::join(names, ", ")));
}

}  // namespace ptxrun::isa
