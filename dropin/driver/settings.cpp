#include "dropin/driver/settings.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "dropin/driver/api.h"
#include "support/counts.h"
#include "support/errors.h"

namespace ptxrun::dropin {
namespace {

bool is_set_to(const char* name, std::string_view chosen, std::string_view usual) {
  const char* const value = std::getenv(name);
  if (value != nullptr && value != chosen && value != usual)
    throw BadInput(fmt::format("{} must be {} or {}", name, usual, chosen));
  return value != nullptr && value == chosen;
}

}  // namespace

std::optional<uint64_t> number_in(const char* name) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  const auto number = parse_count(text);
  if (!number) throw BadInput(fmt::format("{} must be a whole number", name));
  return number;
}

Settings Settings::from_environment() {
  return {{.contract = !is_set_to("PTXRUN_CONTRACTION", "off", "on"),
           .async = is_set_to("PTXRUN_ASYNC", "late", "early") ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly,
           .schedule = number_in("PTXRUN_SCHEDULE").value_or(0),
           .observed = is_set_to("PTXRUN_SANITIZE", "on", "off"),
           .cores = capped(number_in("PTXRUN_CORES").value_or(0))},
          number_in("PTXRUN_MAX_STEPS")};
}

bool loads_lazily() {
  const char* const mode = std::getenv("CUDA_MODULE_LOADING");
  return mode == nullptr || mode != std::string_view("EAGER");
}

void note_finding() {
  if (const char* const tally = std::getenv("PTXRUN_TALLY")) std::ofstream(tally, std::ios::app) << '\n';
}

}  // namespace ptxrun::dropin
