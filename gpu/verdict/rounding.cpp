#include "gpu/verdict/rounding.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gpu/comparison.h"
#include "gpu/verdict/insertions.h"
#include "interp/compiler/constant_folding.h"
#include "interp/compiler/contraction.h"
#include "interp/launch/values.h"

namespace ptxrun {
namespace {

using isa::Type;

/// The GPU may move an element this many times as far as the trials with other roundings do.
constexpr double kSlack = 1024;
constexpr uint64_t kTrials = 4;

/// Whether the compiler may fuse this instruction into an `fma`.
bool is_fusable(const ir::Instruction& instruction) {
  return instruction.is(Opcode::kMul, Opcode::kAdd, Opcode::kSub) && instruction.mnemonic->family() == Family::kFloat &&
         compiler::leaves_rounding_open(*instruction.mnemonic);
}

const char* end_of_opcode(const ir::Instruction& instruction) {
  const std::string_view text = instruction.text;
  const std::string_view guard = instruction.guard && instruction.guard->reg != nullptr
                                     ? std::string_view(instruction.guard->reg->name)
                                     : std::string_view();
  const std::string_view opcode = instruction.mnemonic->first_word();
  return &text[text.find(opcode, text.find(guard) + guard.size()) + opcode.size()];
}

/// Whether `actual` lies about as close to `expected` as the trials do. A buffer of any type may hold floats.
bool is_near(size_t size, Uint128 expected, std::span<const Uint128> trials, Uint128 actual) {
  // The results of a cancellation end in zero bits. They can be many ulps apart, so they are compared by value.
  const auto is_short = [](Uint128 bits) { return static_cast<uint8_t>(bits) == 0; };
  const bool by_value = (size == 4 || size == 8) && is_short(expected) && std::ranges::all_of(trials, is_short);
  const auto value_of = [&](Uint128 bits) -> double {
    return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                     : std::bit_cast<double>(static_cast<uint64_t>(bits));
  };
  const auto steps_to = [&](Uint128 bits) {
    return static_cast<double>(std::max(bits, expected) - std::min(bits, expected));
  };
  const auto distance_to = [&](Uint128 bits) {
    return by_value ? std::abs(value_of(bits) - value_of(expected)) : steps_to(bits);
  };
  return steps_to(actual) <= kSlack || std::ranges::any_of(trials, [&](Uint128 trial) {
           return !(distance_to(actual) > kSlack * distance_to(trial));
         });
}

}  // namespace

bool model_contracts(const ir::Program& program, const isa::Profile& gpu) {
  return std::ranges::any_of(program.modules(), [&](const auto& module) {
    return std::ranges::any_of(module->functions, [&](const ir::Function& function) {
      return function.is_defined && compiler::contract(function, gpu) != nullptr;
    });
  });
}

std::optional<Launch> with_rounding_pinned(const Launch& launch, const ir::Program& program) {
  Insertions insertions(program);
  bool has_product = false;
  bool has_sum = false;
  for_each_instruction(program, [&](const ir::Function& /*function*/, const ir::Instruction& instruction) {
    // An approximate division ends in a multiplication.
    has_product |= compiler::is_approximate(*instruction.mnemonic);
    if (!is_fusable(instruction)) return;
    (instruction.is(Opcode::kMul) ? has_product : has_sum) = true;
    insertions.add(end_of_opcode(instruction), ".rn");
  });
  return has_product && has_sum ? std::optional(insertions.applied_to(launch)) : std::nullopt;
}

bool is_within_rounding(const Launch& launch, const ir::Program& program, const InterpreterOptions& options,
                        const Outcome& expected, const Outcome& actual) {
  std::vector<const ir::Instruction*> multiplications;
  for_each_instruction(program, [&](const ir::Function& /*function*/, const ir::Instruction& instruction) {
    if (instruction.is(Opcode::kMul) && is_fusable(instruction)) multiplications.push_back(&instruction);
  });
  // Half precision has no .rp and .rm to try.
  for (const ir::Instruction* each : multiplications) {
    if (each->mnemonic->type() != Type::kF32 && each->mnemonic->type() != Type::kF64) return true;
  }

  // Each product is rounded up in one trial of a pair, and down in the other.
  std::vector<Outcome> trials;
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    Insertions insertions(program);
    for (size_t i = 0; i < multiplications.size(); ++i)
      insertions.add(end_of_opcode(*multiplications[i]), (trial + trial / 2 * i) % 2 == 0 ? ".rp" : ".rm");
    if (!trials.emplace_back(Interpreter(options).run(insertions.applied_to(launch))).finished()) return true;
  }

  // A comparison or a cancellation may magnify a few elements' differences, but not most.
  int64_t near_minus_far = 0;
  for (const Buffer* buffer : compared_in(launch)) {
    if (result_for(*buffer, launch, actual) == nullptr) continue;
    for (size_t i = 0; i < element_count(buffer->type, buffer->data); ++i) {
      const auto in = [&](const Outcome& outcome) {
        return element_of(buffer->type, *result_for(*buffer, launch, outcome), i);
      };
      if (in(actual) == in(expected)) continue;
      std::array<Uint128, kTrials> tried{};
      std::ranges::transform(trials, tried.begin(), in);
      near_minus_far += is_near(isa::bytes_of(buffer->type), in(expected), tried, in(actual)) ? 1 : -1;
    }
  }
  return near_minus_far >= 0;
}

}  // namespace ptxrun
