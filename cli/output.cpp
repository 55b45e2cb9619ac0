#include "cli/output.h"

#include <fmt/format.h>

#include <filesystem>
#include <iostream>

#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

const char* name_of_failure(ExitStatus status) { return status == kBadInput ? "bad input" : "cannot run here"; }

ExitStatus fail(const Flags& flags, ExitStatus status, std::string_view message) {
  std::cerr << "ptxrun: " << message << '\n';
  if (flags.json) print_json({{"status", name_of_failure(status)}, {"error", message}});
  return status;
}

std::string text_of(const Shown& shown) {
  const size_t count = element_count(shown.type, shown.data);
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    text += (i > 0 ? ", " : "") +
            (shown.is_buffer ? format_value : describe_value)(shown.type, element_of(shown.type, shown.data, i));
  }
  return shown.is_buffer ? "[" + text + "]" : count > 1 ? "{" + text + "}" : text;
}

Json json_of(const Shown& shown) {
  Json values = Json::array();
  Json bits = Json::array();
  for (size_t i = 0; i < element_count(shown.type, shown.data); ++i) {
    const Uint128 element = element_of(shown.type, shown.data, i);
    values.push_back(cli::to_json(shown.type, element));
    bits.push_back(format_bits(shown.type, element));
  }
  return {{"type", isa::name_of(shown.type)}, {"values", std::move(values)}, {"bits", std::move(bits)}};
}

}  // namespace

void print_json(const Json& json, std::ostream& out) {
  out << json.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

Json to_json(isa::Type type, Uint128 bits) {
  if (isa::is_bits(type) && type != isa::Type::kB128) return static_cast<uint64_t>(bits);
  const std::string text = format_value(type, bits);
  Json number = Json::parse(text == "-0" ? "-0.0" : text, nullptr, false);
  return number.is_number() ? number : Json(text);
}

ExitStatus status_of(const Outcome& outcome) {
  if (outcome.finished()) return kFine;
  return outcome.fault && outcome.fault->kind == FaultKind::kUnimplemented ? kCannotRunHere : kFinding;
}

ExitStatus reporting_errors(const Flags& flags, const std::function<ExitStatus()>& command) {
  try {
    const ExitStatus status = command();
    if (!std::cout.flush()) throw BadInput("cannot write to standard output");
    return status;
  } catch (const InvalidPtx& error) {
    std::cerr << error.what();
    const ExitStatus status = error.is_beyond_ptxrun() ? kCannotRunHere : kBadInput;
    if (flags.json) print_json({{"status", name_of_failure(status)}, {"diagnostics", to_json(error.errors)}});
    return status;
  } catch (const BadInput& error) {
    return fail(flags, kBadInput, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(flags, kBadInput, describe_failure(error));
  } catch (const CannotRunHere& error) {
    return fail(flags, kCannotRunHere, error.what());
  } catch (const OutOfDeviceMemory& error) {
    return fail(flags, kCannotRunHere, error.what());
  } catch (const std::bad_alloc&) {
    return fail(flags, kCannotRunHere, "out of memory");
  } catch (const std::exception& error) {
    return fail(flags, kCannotRunHere, fmt::format("internal error: {}", error.what()));
  }
}

Json to_json(const Outcome& outcome, const std::vector<Shown>& values) {
  Json report = {{"status", outcome.finished() ? "ok" : "fault"}, {"printed", outcome.printed}};
  if (outcome.fault) report["fault"] = to_json(*outcome.fault);
  for (const Shown& shown : values) report["results"][shown.name] = json_of(shown);
  return report;
}

ExitStatus show_outcome(const Flags& flags, const Outcome& outcome, const std::vector<Shown>& values,
                        const Json& more) {
  if (flags.json) {
    Json report = to_json(outcome, values);
    report.update(more);
    print_json(report);
  } else {
    std::cout << outcome.printed;
    for (const Shown& shown : values) std::cout << shown.name << " = " << text_of(shown) << '\n';
  }
  std::cerr << outcome.message;
  return status_of(outcome);
}

}  // namespace ptxrun::cli
