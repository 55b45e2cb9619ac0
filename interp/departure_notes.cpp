#include "interp/departure_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "interp/globals.h"
#include "interp/isa/compilers.h"
#include "interp/launch/values.h"
#include "interp/machine/block.h"
#include "interp/machine/initial_value.h"

namespace ptxrun {
namespace {

std::vector<DepartureNote> in_source_order(std::vector<DepartureNote> notes) {
  std::ranges::sort(notes, {}, [](const DepartureNote& note) {
    return std::tie(note.place.file, note.place.line, note.departure, note.place.instruction, note.compiler_value);
  });
  return notes;
}

std::string describe_bits(isa::Type type, Uint128 bits) {
  return is_one_float(type) ? describe_value(type, bits) : format_bits(type, bits);
}

/// The text of each element that is not zero, by its index.
std::map<uint64_t, std::string> initial_elements(const ir::Variable& variable, const isa::CompilerModel& compiler) {
  const machine::InitialValue value = machine::initial_value_of(variable, compiler);
  std::map<uint64_t, std::string> elements;
  for (size_t i = 0; i < element_count(variable.type, value.bytes); ++i) {
    if (const Uint128 bits = element_of(variable.type, value.bytes, i); bits != 0)
      elements[i] = describe_bits(variable.type, bits);
  }
  for (const ir::Relocation& each : value.relocations) {
    elements[each.offset / isa::bytes_of(variable.type)] = fmt::format(
        "the address of {}", each.function != nullptr ? each.function->name : std::string_view(each.variable->name));
  }
  return elements;
}

/// About the first element that the departure changes, if there is one.
std::optional<DepartureNote> note_on(const ir::Variable& variable, isa::Departure departure,
                                     const isa::CompilerModel& compiler) {
  isa::CompilerModel mended = compiler;
  mended.mended |= isa::bit_of(departure);
  std::map<uint64_t, std::string> manual = initial_elements(variable, mended);
  std::map<uint64_t, std::string> given = initial_elements(variable, compiler);
  const std::string zero = describe_bits(variable.type, 0);
  for (const auto& element : manual) given.try_emplace(element.first, zero);
  for (const auto& [index, value] : given) {
    const std::string& expected = manual.try_emplace(index, zero).first->second;
    if (expected == value) continue;
    const Source& source = *variable.module->source;
    const std::string element = variable.is_array ? fmt::format("element {} of ", index) : "";
    return DepartureNote{departure,
                         compiler.release,
                         {"", source.name(), source.position_of(variable.where).line, element + variable.name, ""},
                         expected,
                         value};
  }
  return std::nullopt;
}

}  // namespace

std::vector<DepartureNote> notes_on_initializers(const ir::Program& program, const isa::CompilerModel& compiler) {
  std::vector<DepartureNote> notes;
  for (const ir::Variable* variable : static_variables_of(program)) {
    if (variable->padded_offsets.empty() && variable->f32_literals.empty()) continue;
    for (const isa::Departure each : {isa::Departure::kShortRows, isa::Departure::kF32Literal}) {
      if (auto note = note_on(*variable, each, compiler)) notes.push_back(std::move(*note));
    }
  }
  return in_source_order(std::move(notes));
}

std::vector<DepartureNote> notes_in(const machine::DepartureLog& log, const isa::CompilerModel& compiler) {
  std::vector<DepartureNote> notes;
  for (const auto& [function, instruction, block, change] : log.entries()) {
    notes.push_back({change.departure, compiler.release, machine::frame_at(*function, instruction),
                     describe_bits(change.type, change.manual_bits), describe_bits(change.type, change.compiler_bits)});
  }
  return in_source_order(std::move(notes));
}

std::string to_string(const DepartureNote& note) {
  const Fault::Frame& place = note.place;
  std::string_view subject = place.instruction;
  if (subject.ends_with(';')) subject.remove_suffix(1);
  const bool is_variable = place.function.empty();
  const bool is_operand = !is_variable && note.departure == isa::Departure::kF32Literal;
  return fmt::format("{}: compiler {} contradicts the manual: {} {} {}, not {}, because {}", own_place_of(place),
                     note.release, is_variable ? std::string(subject) : fmt::format("'{}'", subject),
                     is_variable  ? "starts as"
                     : is_operand ? "reads"
                                  : "gives",
                     note.compiler_value, note.manual_value, isa::describe(note.departure).description);
}

std::vector<std::string> DepartureNotices::lines_for(std::span<const DepartureNote> notes) {
  constexpr size_t kMostPlaces = 20;
  std::vector<std::string> lines;
  for (const DepartureNote& note : notes) {
    const std::string place = fmt::format("{} {} {} {} {}", note.place.file, note.place.function, note.place.line,
                                          note.place.instruction, isa::describe(note.departure).name);
    if (places_.size() > kMostPlaces || !places_.insert(place).second) continue;
    lines.push_back(places_.size() <= kMostPlaces ? to_string(note) : "further departures are not shown");
  }
  return lines;
}

}  // namespace ptxrun
