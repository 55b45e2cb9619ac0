// One small kernel for each form that computes something, generated from the form table. Modifiers that only order
// memory or steer caches are left out, as are forms that are not functions of their operands.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "support/stable_hash.h"
#include "support/text.h"
#include "tests/forms/kernel_text.h"
#include "tests/forms/operand_values.h"

namespace ptxrun::testing {
namespace {

using isa::Mnemonic;
using isa::OperandForm;
using isa::Space;
using isa::Type;

constexpr uint32_t kBlockSize = 256;
constexpr uint32_t kMemoryPerThread = 16;

struct FormCase {
  static constexpr uint32_t kThreads = 2048;

  struct Register {
    std::string name;
    isa::Type type;
  };

  std::string text;  ///< The instructions under test, which also name the case.
  std::vector<Register> sources;
  std::vector<Register> results;
  /// For an instruction with an address: its space, and the type of what each thread finds there.
  std::optional<std::pair<isa::Space, isa::Type>> memory;

  /// The buffers are the sources, the results, and the memory if there is any.
  Launch launch() const;
};

bool is_inert(std::string_view word) {
  return contains(word, "::") ||
         is_one_of(word, {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "mmio",
                          "cta",  "cluster",  "gpu",     "sys",     "nc",      "ca",      "cg",
                          "cs",   "lu",       "cv",      "wb",      "wt",      "const",   "param"});
}

/// The form without its inert modifiers, but for the first of those that it must have.
isa::Form essentials_of(isa::Form form) {
  for (isa::WordSlot& slot : form.modifiers) {
    const isa::Word first = slot.choices.front();
    std::erase_if(slot.choices, [](const isa::Word& word) { return is_inert(word.text); });
    if (slot.choices.empty() && !slot.optional) slot.choices = {first};
  }
  return form;
}

bool is_testable(const Mnemonic& mnemonic) {
  if (!is_runnable(mnemonic)) return false;
  if (mnemonic.family() == Family::kWarp) return mnemonic.has(Modifier::kSync) && !mnemonic.is(Opcode::kBarWarp);
  if (mnemonic.family() != Family::kMemory) return true;
  return mnemonic.is(Opcode::kLd, Opcode::kSt) &&
         isa::bytes_of(mnemonic.type()) * (mnemonic.has(Modifier::kV4)   ? 4
                                           : mnemonic.has(Modifier::kV2) ? 2
                                                                         : 1) <=
             kMemoryPerThread;
}

/// Writes out one instruction. Variant 0 is the plainest; the others choose selectors, pairs and constants at random.
class CaseBuilder {
 public:
  CaseBuilder(const Mnemonic& mnemonic, uint32_t variant) : mnemonic_(mnemonic), variant_(variant), random_(seed()) {}

  FormCase build() && {
    std::vector<std::string> operands;
    for (const OperandForm& form : mnemonic_.form().operands) {
      if (mnemonic_.takes(form)) operands.push_back(operand(form));
    }
    built_.text = fmt::format("{} {};", mnemonic_.text(), fmt::join(operands, ", "));
    if (mnemonic_.has(Effect::kCarryIn)) {
      const std::string x = add(built_.sources, Type::kU32);
      const std::string y = add(built_.sources, Type::kU32);
      built_.text = fmt::format("{}.cc.u32 {}, {}, {}; {}", variant_ % 2 == 0 ? "add" : "sub",
                                add(built_.results, Type::kU32), x, y, built_.text);
    }
    if (mnemonic_.has(Modifier::kCc))
      built_.text += fmt::format(" addc.u32 {}, 0, 0;", add(built_.results, Type::kU32));
    return std::move(built_);
  }

 private:
  uint64_t seed() const {
    StableHash hash;
    hash.add(as_bytes(mnemonic_.text()));
    hash.add(mnemonic_.form().operands.size() * 16 + variant_);
    return hash.value();
  }

  std::string add(std::vector<FormCase::Register>& registers, Type type, std::string_view mark = "") const {
    registers.push_back(
        {fmt::format("{}{}{}", &registers == &built_.sources ? 'a' : 'd', registers.size(), mark), type});
    return registers.back().name;
  }

  std::string selector(const OperandForm& form, bool is_result) {
    const uint32_t lanes = form.has(OperandForm::kPart)     ? 1
                           : form.has(OperandForm::kHalves) ? 2
                           : form.has(OperandForm::kBytes)  ? 4
                                                            : 0;
    if (lanes == 0 || (!(lanes == 1 && is_result) && (variant_ == 0 || random_.next() % 4 == 0))) return "";
    if (lanes == 1) return std::array{".b0", ".b1", ".b2", ".b3", ".h0", ".h1"}[random_.next() % 6];
    std::string text = lanes == 2 ? ".h" : ".b";
    const uint64_t mask = 1 + random_.next() % low_bits(lanes);
    for (uint32_t lane = lanes; lane-- > 0;) {
      if (!is_result || (mask >> lane & 1) != 0)
        text += std::to_string(is_result ? lane : random_.next() % (2 * uint64_t{lanes}));
    }
    return text;
  }

  std::string operand(const OperandForm& form) {
    if (form.kind == OperandForm::Kind::kAddress) {
      built_.memory = {mnemonic_.space(), mnemonic_.type()};
      return "[at]";
    }
    if (form.name == "members") return "-1";
    if (form.has(OperandForm::kConstant)) return std::to_string(random_.next() % 256);
    const bool is_result = form.kind == OperandForm::Kind::kDestination;
    Type type = mnemonic_.type_of(form);
    const bool widened =
        form.has(OperandForm::kWider) && variant_ == 1 && isa::is_signed(type) && isa::bits_of(type) < 64;
    if (widened) type = Type::kB64;
    std::vector<std::string> names(std::max(1U, mnemonic_.count_of(form).value_or(0)));
    for (std::string& name : names)
      name = add(is_result ? built_.results : built_.sources, type, widened ? "_b64" : "");
    if (names.size() > 1) return fmt::format("{{{}}}", fmt::join(names, ", "));

    std::string text = names.front();
    text += selector(form, is_result);
    if (form.has(OperandForm::kPair) || form.has(OperandForm::kMayPair))
      text += fmt::format("|{}", add(built_.results, Type::kPred));
    if (form.has(OperandForm::kNegatable) && variant_ % 4 == static_cast<uint32_t>(form.name.front() - 'a' + 1))
      text.insert(0, 1, '-');
    return text;
  }

  const Mnemonic& mnemonic_;
  uint32_t variant_;
  StableRandom random_;
  FormCase built_;
};

uint32_t variants_of(const Mnemonic& mnemonic) {
  if (mnemonic.is(Opcode::kVmad, Opcode::kLop3)) return 8;
  return mnemonic.family() == Family::kVideo ? 3 : 2;
}

Bytes values_for_threads(Type type, uint32_t operand, uint32_t per_thread) {
  Bytes data;
  for (uint32_t thread = 0; thread < FormCase::kThreads; ++thread) {
    for (uint32_t i = 0; i < per_thread; ++i)
      append_bits(data, operand_value(type, operand + 8 * i, thread), isa::bytes_of(type));
  }
  return data;
}

/// Around the instructions under test: points `at` to the thread's memory, which goes back to the buffer afterward.
std::pair<std::string, std::string> memory_code(Space space) {
  if (space == Space::kGlobal || space == Space::kGeneric) return {"mov.b64 at, p;\n", ""};
  const std::string_view name = isa::name_of(space);
  const uint32_t stride = space == Space::kShared ? kMemoryPerThread : 0;
  return {fmt::format(".{0} .align 16 .b8 cells[{1}]; mov.u64 at, cells; mad.wide.u32 at, t, {2}, at;\n"
                      "ld.global.v2.b64 {{low, high}}, [p]; st.{0}.v2.b64 [at], {{low, high}};\n",
                      name, std::max(stride * kBlockSize, kMemoryPerThread), stride),
          fmt::format("ld.{}.v2.b64 {{low, high}}, [at]; st.global.v2.b64 [p], {{low, high}};\n", name)};
}

Launch FormCase::launch() const {
  Launch launch{{}, "form", {kThreads / kBlockSize, 1, 1}, {kBlockSize, 1, 1}, 0, {}, {}};
  std::vector<std::string> parameters;
  const auto point_to = [&](const std::string& name, Type type, Bytes data) {
    const size_t stride = data.size() / kThreads;
    parameters.push_back(".param .u64 buffer_" + name);
    launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, launch.buffers.size()}}});
    launch.buffers.push_back({name, type, std::move(data)});
    return fmt::format("ld.param.u64 p, [buffer_{}]; mad.wide.u32 p, i, {}, p; ", name, stride);
  };
  std::string before;
  std::string after;
  const auto declare = [&](const Register& reg) {
    before += reg.type == Type::kPred ? fmt::format(".reg .pred {}; ", reg.name)
                                      : fmt::format(".reg .b{} {}; ", isa::bits_of(reg.type), reg.name);
  };
  for (uint32_t i = 0; i < sources.size(); ++i) {
    const auto& [name, type] = sources[i];
    declare(sources[i]);
    before += point_to(name, type, values_for_threads(type, memory ? i + 1 : i, 1));
    before += type == Type::kPred ? fmt::format("ld.global.u8 flag, [p]; setp.ne.u32 {}, flag, 0;\n", name)
                                  : fmt::format("ld.global.b{} {}, [p];\n", isa::bits_of(type), name);
  }
  for (const Register& result : results) {
    const auto& [name, type] = result;
    declare(result);
    after += point_to(name, type, Bytes(size_t{kThreads} * isa::bytes_of(type)));
    after += type == Type::kPred ? fmt::format("@{} st.global.u8 [p], 1;\n", name)
                                 : fmt::format("st.global.b{} [p], {};\n", isa::bits_of(type), name);
  }
  if (memory) {
    const auto& [space, type] = *memory;
    const auto [fill, drain] = memory_code(space);
    before += point_to("memory", type, values_for_threads(type, 0, kMemoryPerThread / isa::bytes_of(type))) + fill;
    after = drain + after;
  }
  launch.files.push_back(
      {text, fmt::format(".version 9.0\n.target sm_90a\n.address_size 64\n.entry form({}) {{\n"
                         ".reg .b32 t, i, flag; .reg .b64 p, at, low, high;\n"
                         "mov.u32 t, %tid.x; mov.u32 i, %ctaid.x; mad.lo.u32 i, i, {}, t;\n{}\n{}\n{}}}\n",
                         fmt::join(parameters, ", "), kBlockSize, before, text, after)});
  return launch;
}

}  // namespace

std::vector<RecordedCase> form_cases(Family family) {
  std::vector<RecordedCase> cases;
  std::set<std::string> seen;
  for (const std::string_view opcode : isa::first_words()) {
    for (const isa::Form& whole : isa::forms_of(opcode)) {
      if (whole.family != family) continue;
      const isa::Form form = essentials_of(whole);
      for (const Mnemonic& mnemonic : isa::spellings_of(form)) {
        if (mnemonic.first_word() != opcode || !is_testable(mnemonic)) continue;
        for (uint32_t variant = 0; variant < variants_of(mnemonic); ++variant) {
          const FormCase built = CaseBuilder(mnemonic, variant).build();
          if (!seen.insert(built.text).second) continue;
          cases.push_back({built.text, [built](uint64_t /*seed*/) { return built.launch(); }, built.sources.size()});
        }
      }
    }
  }
  return cases;
}

}  // namespace ptxrun::testing
