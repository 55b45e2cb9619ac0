#include <fmt/format.h>

#include <cstdio>

#include "interp/machine/addressing.h"
#include "interp/machine/system_calls.h"
#include "support/text.h"

namespace ptxrun::machine {
namespace {

/// Formats a device printf. Its arguments lie in one buffer, each aligned to its size.
class Printer {
 public:
  Printer(const Step& step, uint32_t thread, uint64_t arguments) : step_(step), thread_(thread), next_(arguments) {}

  std::string print(std::string_view format) {
    std::string text;
    while (!format.empty()) {
      text += take(format, format.find('%'));
      if (!format.empty()) text += conversion(format);
      if (step_.block.grid.printed_bytes + text.size() > kMostPrintedBytes)
        throw ThreadFault{FaultKind::kStepLimit, thread_, "the kernel printed more than 1 GiB"};
    }
    return text;
  }

  uint32_t arguments_used() const { return used_; }

 private:
  static constexpr int kMaxWidth = 1 << 20;

  static std::string_view take(std::string_view& text, size_t count) {
    const std::string_view taken = text.substr(0, count);
    text.remove_prefix(taken.size());
    return taken;
  }
  static std::string_view take_all(std::string_view& text, std::string_view set) {
    return take(text, text.find_first_not_of(set));
  }

  template <class T>
  T argument() {
    ++used_;
    next_ = align_up(next_, sizeof(T)) + sizeof(T);
    std::byte* const at = Accessor(step_, Space::kGeneric, Direction::kRead, sizeof(T)).at(thread_, next_ - sizeof(T));
    announce(step_, thread_, Direction::kRead, {at, sizeof(T)});
    return load_as<T>(at);
  }

  int number(std::string_view& format) {
    const bool is_argument = format.starts_with('*');
    if (is_argument) format.remove_prefix(1);
    const int value = is_argument ? argument<int32_t>() : parse_number<int>(take_all(format, "0123456789")).value_or(0);
    return std::clamp(value, -kMaxWidth, kMaxWidth);
  }

  /// The specification is rebuilt from checked parts, so the kernel's text never reaches the host's printf.
  std::string conversion(std::string_view& format) {
    const std::string_view whole = format;
    format.remove_prefix(1);
    const std::string flags(take_all(format, "-+ #0"));
    const int width = number(format);
    int precision = -1;
    if (format.starts_with('.')) {
      format.remove_prefix(1);
      precision = number(format);
    }
    const std::string_view length = take_all(format, "hlzjt");
    const std::string_view letter = take(format, 1);
    const auto formatted = [&](std::string_view host_length, auto value) {
      const std::string specification = fmt::format("%{}*.*{}{}", flags, host_length, letter);
      std::string text(static_cast<size_t>(std::snprintf(nullptr, 0, specification.c_str(), width, precision, value)),
                       ' ');
      std::snprintf(text.data(), text.size() + 1, specification.c_str(), width, precision, value);
      return text;
    };
    if (letter == "%") return "%";
    if (letter == "c") return formatted("", argument<int32_t>());
    if (letter == "p") return formatted("", std::bit_cast<void*>(argument<uint64_t>()));
    if (letter == "s") {
      const auto address = argument<uint64_t>();
      return formatted(
          "", (address != 0 ? read_string(step_, thread_, address, static_cast<size_t>(precision)) : "(null)").c_str());
    }
    if (!letter.empty() && contains("aAeEfFgG", letter)) return formatted("", argument<double>());
    if (letter.empty() || !contains("diouxX", letter))
      return std::string(whole.substr(0, whole.size() - format.size()));
    if (is_one_of(length, {"", "h", "hh"})) return formatted(length, argument<int32_t>());
    return formatted("ll", argument<long long>());
  }

  const Step& step_;
  uint32_t thread_;
  uint64_t next_;
  uint32_t used_ = 0;
};

}  // namespace

std::string read_string(const Step& step, uint32_t thread, uint64_t address, size_t most) {
  Accessor memory(step, Space::kGeneric, Direction::kRead, 1);
  std::string text;
  while (text.size() < most) {
    std::byte* const at = memory.at(thread, address++);
    announce(step, thread, Direction::kRead, {at, 1});
    const auto c = static_cast<char>(*at);
    if (c == '\0') break;
    text += c;
  }
  return text;
}

uint64_t run_printf(const Step& step, uint32_t thread, uint64_t format, uint64_t arguments) {
  if (format == 0) return ~uint64_t{0};
  Grid& grid = step.block.grid;
  Printer printer(step, thread, arguments);
  const std::string text = printer.print(read_string(step, thread, format));
  if (grid.config.holds_printed_text) grid.printed_bytes += text.size();
  grid.config.print(text);
  return printer.arguments_used();
}

}  // namespace ptxrun::machine
