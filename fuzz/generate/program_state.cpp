#include "fuzz/generate/program_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

uint32_t reserve(uint32_t& used, uint32_t bytes) {
  const auto offset = static_cast<uint32_t>(align_up(used, std::min(std::bit_ceil(bytes), kWidestAccess)));
  used = offset + bytes;
  return offset;
}

uint32_t stride_of(uint32_t bytes) { return static_cast<uint32_t>(align_up(std::max(bytes, 1U), kWidestAccess)); }

}  // namespace

ProgramState::ProgramState(uint64_t seed, uint64_t index, isa::Target own_target)
    : target(own_target),
      kernel(fmt::format("k{}", index)),
      random(seed_of(seed, index)),
      mix(random, target),
      numbers(random),
      statements_left(static_cast<int>(mix.statements)) {}

std::string ProgramState::new_name(std::string_view stem) { return fmt::format("{}_{}{}", kernel, stem, names_++); }

std::string ProgramState::add_parameter(std::string_view declaration, std::string argument) {
  std::string name = fmt::format("arg{}", arguments.size());
  parameters.push_back(".param " + (contains(declaration, "{}") ? fmt::format(fmt::runtime(declaration), name)
                                                                : fmt::format("{} {}", declaration, name)));
  arguments.push_back(std::move(argument));
  return name;
}

uint32_t ProgramState::add_input(Type type, uint32_t count, const std::function<Uint128(uint32_t)>& given) {
  const uint32_t offset = reserve(input_bytes_, count * isa::bytes_of(type));
  for (uint32_t i = 0; i < count; ++i) inputs_.push_back({type, offset + i * isa::bytes_of(type), given});
  return offset;
}

uint32_t ProgramState::add_output(uint32_t bytes) { return kContendedBytes + reserve(output_bytes_, bytes); }
uint32_t ProgramState::input_stride() const { return stride_of(input_bytes_); }
uint32_t ProgramState::output_stride() const { return stride_of(output_bytes_); }

std::string ProgramState::input_argument() {
  Bytes data(size_t{mix.threads} * input_stride());
  for (uint32_t thread = 0; thread < mix.threads; ++thread) {
    for (const auto& [type, offset, given] : inputs_) {
      store_bits(std::span(data).subspan(size_t{thread} * input_stride() + offset, isa::bytes_of(type)),
                 given ? given(thread) : numbers.input(type));
    }
  }
  std::string text = fmt::format("in=b32[{}]", data.size() / 4);
  for (size_t at = 0; at < data.size(); at += 4)
    text += (at == 0 ? ':' : ',') + literal(Type::kB32, load_as<uint32_t>(&data[at]));
  return text;
}

std::string ProgramState::output_argument() const {
  return fmt::format("out=b32[{}]", (kContendedBytes + mix.blocks * mix.threads * output_stride()) / 4);
}

Mnemonic ProgramState::pick(const Forms& forms) {
  if (random.percent(30)) return draw(forms);
  const TargetForms& rows = forms.on(target);
  Random favourite(mix.favourites_seed + rows.size() * 64 + random.below(mix.favourites));
  const uint32_t row = favourite.below(rows.size());
  return rows.spell(row, random.percent(40) ? favourite : random);
}

std::optional<Mnemonic> ProgramState::mnemonic(std::string_view text) const {
  for (Mnemonic& each : isa::match(split(text, '.'))) {
    if (!each.unavailable_on(target)) return std::move(each);
  }
  return std::nullopt;
}

}  // namespace ptxrun::fuzz
