#include "dropin/driver/settings.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "dropin/capped.h"
#include "dropin/driver/api.h"
#include "dropin/driver/inspection.h"
#include "interp/launch/compiler_choice.h"
#include "interp/launch/gpu_choice.h"
#include "support/counts.h"
#include "support/environment.h"
#include "support/errors.h"

namespace ptxrun::dropin {
namespace {

bool is_set_to(const char* name, std::string_view chosen, std::string_view usual) {
  const char* const value = std::getenv(name);
  if (value != nullptr && value != chosen && value != usual)
    throw BadInput(fmt::format("{} must be {} or {}", name, usual, chosen));
  return value != nullptr && value == chosen;
}

std::optional<std::chrono::duration<double>> seconds_in(const char* name) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  double seconds = 0;
  const char* const end = text + std::strlen(text);
  if (std::from_chars(text, end, seconds).ptr != end || !std::isfinite(seconds) || seconds <= 0)
    throw BadInput(fmt::format("{} must be a positive number of seconds", name));
  return std::chrono::duration<double>(seconds);
}

}  // namespace

std::optional<uint64_t> number_in(const char* name) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  const auto number = parse_count(text);
  if (!number) throw BadInput(fmt::format("{} must be a whole number", name));
  return number;
}

const isa::Profile& device_profile() {
  static const isa::Profile* const profile = []() -> const isa::Profile* {
    try {
      return gpus_to_try(gpu_in_environment()).front();
    } catch (const BadInput& error) {
      // cuInit refuses the name, but NVML's calls get here without it.
      complain(error.what());
      return &isa::default_profile();
    }
  }();
  return *profile;
}

Settings Settings::from_environment() {
  gpu_in_environment();  // It throws for a name that is unknown.
  isa::Profile profile = device_profile().with_contraction(!is_set_to("PTXRUN_CONTRACTION", "off", "on"));
  profile.compiler.release = chosen_compiler();
  return {{.profile = profile,
           .async = is_set_to("PTXRUN_ASYNC", "late", "early") ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly,
           .schedule = number_in("PTXRUN_SCHEDULE").value_or(0),
           .observed = is_set_to("PTXRUN_SANITIZE", "on", "off"),
           .stands_alone = is_inspecting(),
           .cores = capped(number_in("PTXRUN_CORES").value_or(0))},
          number_in("PTXRUN_MAX_STEPS"),
          seconds_in("PTXRUN_TIMEOUT"),
          !is_set_to("PTXRUN_DEPARTURE_NOTES", "off", "on")};
}

bool is_sanitizing() {
  static const bool is_on = environment_value("PTXRUN_SANITIZE") == "on";
  return is_on;
}

bool keeps_going() {
  static const bool is_on = is_set_to("PTXRUN_KEEP_GOING", "on", "off") && is_sanitizing();
  return is_on;
}

bool finds_leaks() {
  static const bool is_on = is_set_to("PTXRUN_LEAKS", "on", "off") && is_sanitizing();
  return is_on;
}

bool loads_lazily() {
  const char* const mode = std::getenv("CUDA_MODULE_LOADING");
  return mode == nullptr || mode != std::string_view("EAGER");
}

}  // namespace ptxrun::dropin
