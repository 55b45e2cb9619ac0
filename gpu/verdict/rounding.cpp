#include "gpu/verdict/rounding.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gpu/comparison.h"
#include "gpu/verdict/insertions.h"
#include "interp/compiler/contraction.h"
#include "interp/launch/values.h"

namespace ptxrun {
namespace {

using isa::Type;

/// How many times further than the trials the GPU may have moved an element.
constexpr double kSlack = 1024;
constexpr uint64_t kTrials = 4;

bool leaves_rounding_open(const ir::Instruction& instruction) {
  using enum Modifier;
  if (!instruction.is(Opcode::kMul, Opcode::kAdd, Opcode::kSub)) return false;
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  return mnemonic.family() == Family::kFloat && !mnemonic.has(kRn, kRz, kRm, kRp);
}

const char* end_of_opcode(const ir::Instruction& instruction) {
  const std::string_view text = instruction.text;
  const std::string_view guard = instruction.guard && instruction.guard->reg != nullptr
                                     ? std::string_view(instruction.guard->reg->name)
                                     : std::string_view();
  const std::string_view opcode = instruction.mnemonic->first_word();
  return &text[text.find(opcode, text.find(guard) + guard.size()) + opcode.size()];
}

std::vector<const ir::Instruction*> open_products(const ir::Program& program) {
  std::vector<const ir::Instruction*> products;
  for_each_instruction(program, [&](const ir::Function& /*function*/, const ir::Instruction& instruction) {
    if (instruction.is(Opcode::kMul) && leaves_rounding_open(instruction)) products.push_back(&instruction);
  });
  return products;
}

/// Whether `actual` lies about as close to `expected` as the trials do. Any buffer may hold floats.
bool is_near(size_t size, Uint128 expected, std::span<const Uint128> trials, Uint128 actual) {
  // What a cancellation leaves is far apart in bits, so it is measured by value. Its last bits are zeros.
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

bool model_contracts(const ir::Program& program) {
  return std::ranges::any_of(program.modules(), [](const auto& module) {
    return std::ranges::any_of(module->functions, [](const ir::Function& function) {
      return function.is_defined && compiler::contract(function) != nullptr;
    });
  });
}

std::optional<Launch> with_rounding_pinned(const Launch& launch, const ir::Program& program) {
  Insertions insertions(program);
  bool has_product = false;
  bool has_sum = false;
  for_each_instruction(program, [&](const ir::Function& /*function*/, const ir::Instruction& instruction) {
    // An approximate division ends in a product.
    has_product |= instruction.mnemonic->family() == Family::kApproximate;
    if (!leaves_rounding_open(instruction)) return;
    (instruction.is(Opcode::kMul) ? has_product : has_sum) = true;
    insertions.add(end_of_opcode(instruction), ".rn");
  });
  return has_product && has_sum ? std::optional(insertions.applied_to(launch)) : std::nullopt;
}

bool is_within_rounding(const Launch& launch, const ir::Program& program, const InterpreterOptions& options,
                        const Outcome& expected, const Outcome& actual) {
  const std::vector<const ir::Instruction*> products = open_products(program);
  const auto has_directions = [](const ir::Instruction* product) {
    return product->mnemonic->type() == Type::kF32 || product->mnemonic->type() == Type::kF64;
  };
  if (!std::ranges::all_of(products, has_directions)) return true;

  // Each product is rounded up in one trial of a pair, and down in the other.
  std::vector<Outcome> trials;
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    Insertions insertions(program);
    for (size_t i = 0; i < products.size(); ++i)
      insertions.add(end_of_opcode(*products[i]), (trial + trial / 2 * i) % 2 == 0 ? ".rp" : ".rm");
    if (!trials.emplace_back(Interpreter(options).run(insertions.applied_to(launch))).finished()) return true;
  }

  // A comparison or a cancellation may magnify a few elements' differences, but not most.
  int64_t near_less_far = 0;
  for (const Buffer* buffer : compared_in(launch)) {
    if (result_for(*buffer, launch, actual) == nullptr) continue;
    for (size_t i = 0; i < element_count(buffer->type, buffer->data); ++i) {
      const auto in = [&](const Outcome& outcome) {
        return element_of(buffer->type, *result_for(*buffer, launch, outcome), i);
      };
      if (in(actual) == in(expected)) continue;
      std::array<Uint128, kTrials> tried{};
      std::ranges::transform(trials, tried.begin(), in);
      near_less_far += is_near(isa::bytes_of(buffer->type), in(expected), tried, in(actual)) ? 1 : -1;
    }
  }
  return near_less_far >= 0;
}

}  // namespace ptxrun
