// CUDA_VISIBLE_DEVICES, which is read as leniently as NVIDIA's driver reads it.
#include <fmt/format.h>
#include <strings.h>

#include <cstdlib>
#include <string>

#include "dropin/driver/devices.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

constexpr std::string_view kUuidPrefix = "GPU-";

/// Text after the number is ignored.
bool is_our_index(std::string_view entry) {
  const std::string text(entry);
  char* end = nullptr;
  return std::strtol(text.c_str(), &end, 10) == 0 && end != text.c_str();
}

/// A prefix of the UUID is enough.
bool is_our_uuid(std::string_view entry) {
  if (!entry.starts_with(kUuidPrefix)) return false;
  std::string digits(entry.substr(kUuidPrefix.size()));
  std::erase(digits, '-');
  std::string ours;
  for (const char byte : kDeviceUuid.bytes) ours += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return !digits.empty() && strncasecmp(digits.c_str(), ours.c_str(), std::min(digits.size(), ours.size())) == 0;
}

}  // namespace

void require_visible_device() {
  const char* const list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return;
  const auto [first, rest] = split_once(list, ',');
  // The list ends at an entry that names no device, or is of another kind than the first.
  const auto is_ours = first.starts_with(kUuidPrefix) ? is_our_uuid : is_our_index;
  if (is_ours(first) && !is_ours(split_once(rest, ',').first)) return;
  // These two are the usual ways to ask for no device, and need no explanation.
  if (!is_one_of(list, {"", "-1"}))
    complain_once(fmt::format("CUDA_VISIBLE_DEVICES={} {} the only device, whose index is 0", list,
                              is_ours(first) ? "repeats" : "hides"));
  throw ApiError{is_ours(first) ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_NO_DEVICE};
}

}  // namespace ptxrun::dropin
