#include "cli/output.h"

#include <fmt/format.h>

#include <filesystem>
#include <iostream>

#include "interp/departure_notes.h"
#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

ExitStatus fail(const Flags& flags, ExitStatus status, std::string_view message) {
  std::cerr << "ptxrun: " << message << '\n';
  if (flags.json) print_json({{"status", name_of(status)}, {"error", message}});
  return status;
}

std::vector<Uint128> elements_of(const NamedValues& shown) {
  std::vector<Uint128> elements(element_count(shown.type, shown.data));
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = element_of(shown.type, shown.data, i);
  return elements;
}

std::string text_of(const NamedValues& shown) {
  const std::vector<Uint128> elements = elements_of(shown);
  const auto format = shown.is_buffer ? format_value : describe_value;
  std::string text;
  for (const Uint128 element : elements) text += (text.empty() ? "" : ", ") + format(shown.type, element);
  return shown.is_buffer ? "[" + text + "]" : elements.size() > 1 ? "{" + text + "}" : text;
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

Json values_to_json(isa::Type type, std::span<const Uint128> elements) {
  Json values = Json::array();
  Json bits = Json::array();
  for (const Uint128 element : elements) {
    values.push_back(cli::to_json(type, element));
    bits.push_back(format_bits(type, element));
  }
  return {{"type", isa::name_of(type)}, {"values", std::move(values)}, {"bits", std::move(bits)}};
}

std::string_view name_of(ExitStatus status) {
  return std::array{"ok", "finding", "bad input", "cannot run here"}.at(status);
}

ExitStatus reporting_errors(const Flags& flags, const std::function<ExitStatus()>& command) {
  try {
    const ExitStatus status = command();
    if (!std::cout.flush()) throw BadInput("cannot write to standard output");
    return status;
  } catch (const InvalidPtx& error) {
    std::cerr << error.what();
    const ExitStatus status = error.is_beyond_ptxrun() ? kCannotRunHere : kBadInput;
    if (flags.json) print_json({{"status", name_of(status)}, {"diagnostics", to_json(error.errors)}});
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

Json to_json(const Outcome& outcome, const std::vector<NamedValues>& values) {
  Json report = {{"status", outcome.finished() ? "ok" : "fault"}, {"printed", outcome.printed}};
  if (outcome.fault) report["fault"] = to_json(*outcome.fault);
  if (!outcome.departures.empty()) report["departures"] = to_json(outcome.departures);
  for (const NamedValues& shown : values)
    report["results"][shown.name] = values_to_json(shown.type, elements_of(shown));
  return report;
}

ExitStatus show_outcome(const Flags& flags, const Outcome& outcome, const std::vector<NamedValues>& values,
                        const Json& more) {
  if (flags.json) {
    Json report = to_json(outcome, values);
    report.update(more);
    print_json(report);
  } else {
    std::cout << outcome.printed;
    for (const NamedValues& shown : values) std::cout << shown.name << " = " << text_of(shown) << '\n';
  }
  for (const std::string& line : DepartureNotices().lines_for(outcome.departures)) std::cerr << line << '\n';
  std::cerr << outcome.message;
  if (outcome.finished()) return kFine;
  return outcome.fault && outcome.fault->kind == FaultKind::kUnimplemented ? kCannotRunHere : kFinding;
}

}  // namespace ptxrun::cli
