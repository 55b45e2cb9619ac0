// The effects in the form table. The expected ones are read from the manual's description of each instruction.
#include <gtest/gtest.h>

#include <set>

#include "interp/isa/mnemonic.h"
#include "support/text.h"

namespace ptxrun::isa {
namespace {

using enum Effect;

Effects effects_of(std::string_view text) { return match(split(text, '.')).at(0).effects(); }

/// Each row with each of its opcodes, and the first choice of every modifier that it needs.
std::vector<Mnemonic> one_spelling_of_each_row() {
  std::vector<Mnemonic> mnemonics;
  for (const std::string_view first_word : first_words()) {
    for (const Form& form : forms_of(first_word)) {
      Form names = form;
      names.modifiers.clear();
      names.effects.clear();
      for (const Mnemonic& name : spellings_of(names)) {
        std::vector<std::string_view> words = split(name.name(), '.');
        for (const WordSlot& slot : form.modifiers) {
          if (!slot.optional) words.emplace_back(slot.choices.front().text);
        }
        mnemonics.push_back(Mnemonic::match(form, words).value());
      }
    }
  }
  return mnemonics;
}

TEST(Effects, EveryOpcodeHasARow) {
  std::set<Opcode> opcodes;
  for (const Mnemonic& mnemonic : one_spelling_of_each_row()) opcodes.insert(mnemonic.opcode());
  EXPECT_EQ(opcodes.size(), kOpcodeNames.size());
}

TEST(Effects, RowsAreConsistentWithTheirSyntax) {
  for (const Mnemonic& mnemonic : one_spelling_of_each_row()) {
    SCOPED_TRACE(mnemonic.text());
    const Form& form = mnemonic.form();
    const auto has_operand = [&](OperandForm::Kind kind) {
      return std::ranges::count(form.operands, kind, &OperandForm::kind) != 0;
    };
    for (const EffectRule& rule : form.effects) {
      const bool accesses = rule.effect == kLoad || rule.effect == kStore || rule.effect == kAtomic;
      const bool names_place = rule.place == "generic" || space_named(rule.place) ||
                               std::ranges::count(form.operands, rule.place, &OperandForm::name) != 0;
      EXPECT_TRUE(accesses ? names_place : rule.place.empty()) << rule.place;
    }
    if (mnemonic.has(kUnknown)) continue;
    if (mnemonic.effects().is_pure()) {
      EXPECT_TRUE(has_operand(OperandForm::Kind::kDestination));
    }
    if (has_operand(OperandForm::Kind::kAddress)) {
      EXPECT_TRUE(mnemonic.has(kLoad, kStore, kSideEffect, kProxyFence, kOpaque));
    }
    if (mnemonic.has(Modifier::kAligned)) {
      EXPECT_TRUE(mnemonic.has(kAligned));
    }
    EXPECT_EQ(mnemonic.has(kCarryOut), mnemonic.has(Modifier::kCc));
    EXPECT_EQ(mnemonic.has(kBranch),
              has_operand(OperandForm::Kind::kLabel) || has_operand(OperandForm::Kind::kLabelList));
  }
}

TEST(Effects, AccessesNameTheirStateSpaces) {
  const Effects copy = effects_of("cp.async.ca.shared.global");
  EXPECT_TRUE(copy.may_load(Space::kGlobal) && copy.may_store(Space::kShared));
  EXPECT_FALSE(copy.may_store(Space::kGlobal) || copy.may_load(Space::kShared));
  EXPECT_FALSE(effects_of("st.shared.u32").may_access(Space::kGlobal));
  EXPECT_TRUE(effects_of("st.u32").may_store(Space::kGlobal) && effects_of("st.u32").may_store(Space::kLocal));
  EXPECT_TRUE(effects_of("sust.b.1d.b32.trap").may_store(Space::kGlobal));
  // Its generic address must be one of shared memory.
  EXPECT_FALSE(effects_of("mbarrier.arrive.b64").may_access(Space::kGlobal));
  const Effects update = effects_of("red.global.add.u32");
  EXPECT_TRUE(update.may_load(Space::kGlobal) && update.may_store(Space::kGlobal) && update.has(kStrong));
}

TEST(Effects, ModifiersDecideSome) {
  EXPECT_FALSE(effects_of("ld.global.u32").has(kStrong, kAcquire));
  EXPECT_TRUE(effects_of("ld.volatile.global.u32").has(kStrong));
  EXPECT_TRUE(effects_of("ld.acquire.gpu.u32").has(kAcquire));
  EXPECT_TRUE(effects_of("fence.gpu").has(kAcquire) && effects_of("fence.gpu").has(kRelease));
  EXPECT_FALSE(effects_of("fence.acquire.gpu").has(kRelease));
  EXPECT_FALSE(effects_of("barrier.cluster.arrive.relaxed").has(kRelease));
  EXPECT_TRUE(effects_of("addc.u32").is_pure(kCarryIn) && !effects_of("addc.u32").is_pure());
  EXPECT_TRUE(effects_of("addc.cc.u32").has(kCarryOut));
  EXPECT_TRUE(effects_of("call.uni").has(kUniform) && !effects_of("call").has(kUniform));
}

TEST(Effects, UnknownOnesAreConservative) {
  Effects unknown;
  unknown.add(kUnknown);
  EXPECT_FALSE(unknown.is_pure(kCarryIn, kCarryOut));
  EXPECT_TRUE(unknown.has(kStrong) && unknown.has(kCarryIn) && unknown.has(kCarryOut));
  for (const Space space : {Space::kGlobal, Space::kShared, Space::kLocal})
    EXPECT_TRUE(unknown.may_load(space) && unknown.may_store(space));
  // These would hide races.
  EXPECT_FALSE(unknown.has(kAcquire, kRelease, kFence));
}

}  // namespace
}  // namespace ptxrun::isa
