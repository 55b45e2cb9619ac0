#include "interp/ir/instruction_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "support/text.h"

namespace ptxrun::ir {
namespace {

using isa::OperandForm;
using Role = Variable::Role;

void forbid(bool broken, const Instruction& instruction, const char* message, const char* hint = "") {
  if (broken) throw SourceError{instruction.text, message, hint};
}

/// Hopper has no 32-bit addressing of global memory.
void check_address_width(const Instruction& instruction) {
  constexpr const char* kMessage = "a global or generic address needs 64 bits";
  for (const Operand& operand : instruction.operands) {
    if (operand.values.empty()) continue;
    const Value& value = operand.values.front();
    if (operand.form->kind == OperandForm::Kind::kAddress) {
      forbid((operand.space == Space::kGlobal || operand.space == Space::kGeneric) &&
                 value.kind == Value::Kind::kRegister && isa::bits_of(value.reg->type) == 32,
             instruction, kMessage, "use a .u64 or .b64 register");
    } else if (value.kind == Value::Kind::kVariable) {
      forbid(value.variable->space == Space::kGlobal && isa::bits_of(operand.type) == 32, instruction, kMessage,
             "use .u64");
    }
  }
  forbid(instruction.mnemonic->opcode() == "cvta" && instruction.mnemonic->type() == Type::kU32, instruction, kMessage,
         "use .u64");
}

void check_parameter_access(const Instruction& instruction, bool is_store) {
  const Variable* variable = instruction.operand("a")->values.front().variable;
  if (variable == nullptr || variable->space != Space::kParam) return;
  forbid(is_store && (variable->role == Role::kInput || variable->role == Role::kKernelInput), instruction,
         "an input parameter cannot be written");
  forbid(!is_store && variable->role == Role::kResult, instruction, "a return parameter cannot be read");
  forbid(variable->role == Role::kOrdinary && instruction.guard, instruction,
         "an access to a call's .param cannot have a guard");
}

size_t total_bits(const Instruction& instruction, std::string_view name) {
  const Operand& operand = *instruction.operand(name);
  return operand.values.size() * isa::bits_of(operand.type);
}

void check_load_or_store(const Context& context, const Instruction& instruction) {
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  const bool is_store = instruction.is("st");
  const size_t count = instruction.operand(is_store ? "b" : "d")->values.size();
  const size_t bits = count * isa::bits_of(mnemonic.type());
  const bool is_global = mnemonic.space() == Space::kGlobal || mnemonic.space() == Space::kGeneric;
  const bool is_wide = bits == 256 && count > 2 && is_global && !instruction.is("ldu");
  if (is_wide) context.require("8.8/100", instruction.text, "a 256-bit access");
  forbid(!is_wide && (bits > 128 || count == 8), instruction, "this vector is too wide for one access");
  forbid(!is_wide && mnemonic.which({"L2::evict_normal", "L2::evict_first", "L2::evict_last"}), instruction,
         "an L2 eviction priority needs a 256-bit access");
  if (is_store && mnemonic.space() == Space::kParam && instruction.operand("a")->values.front().variable == nullptr) {
    context.require("2.0/20", instruction.text, "st.param through a register");
  }
  check_parameter_access(instruction, is_store);
}

void check_async(const Context& context, const Instruction& instruction) {
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  const bool is_remote = mnemonic.has("shared::cluster");
  forbid(instruction.is("cp.async") && instruction.operand("size")->values.front().bits == 12, instruction,
         "cp.async copies 4, 8 or 16 bytes");
  forbid(mnemonic.name().starts_with("mbarrier.arrive") && is_remote &&
             instruction.operands[0].values.front().kind != Value::Kind::kSink,
         instruction, "an arrival in .shared::cluster returns nothing", "make the destination '_'");
  forbid(mnemonic.has("multicast::cluster") && !is_remote, instruction, "a multicast goes to .shared::cluster");
  forbid(instruction.is("st.async") && total_bits(instruction, "b") > 128, instruction,
         "this vector is too wide for one access");
  if (is_remote && mnemonic.which({"tile::gather4", "im2col::w"}))
    context.require("/100f,110f", instruction.text, "this mode in .shared::cluster");
}

void check_multimem(const Instruction& instruction) {
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  const size_t bits = total_bits(instruction, instruction.is("multimem.ld_reduce") ? "d" : "b");
  forbid(bits < 32 || bits > 128, instruction, "multimem moves 32 to 128 bits");
  forbid(mnemonic.which({"relaxed", "acquire", "release"}).has_value() !=
             mnemonic.which({"cta", "cluster", "gpu", "sys"}).has_value(),
         instruction, "an ordering and a scope go together");
}

void check_matrix(const Context& context, const Instruction& instruction) {
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  forbid(mnemonic.opcode() == "wmma" && !mnemonic.has("aligned") && context.module.target.version >= 63, instruction,
         "from .version 6.3 on, wmma needs .aligned");
  if (mnemonic.opcode() == "wgmma" && mnemonic.has("s8") && mnemonic.has("u8"))
    context.require("8.4", instruction.text, "mixing .s8 and .u8");
  if (!instruction.is("tcgen05.mma")) return;
  forbid(mnemonic.has("ashift") && mnemonic.which({"collector::a::fill", "collector::a::use"}), instruction,
         "a shifted A cannot stay in the collector");
  if (mnemonic.which({"kind::mxf4", "kind::mxf8f6f4"}) && !mnemonic.which({"scale_vec::1X", "scale_vec::2X"}))
    context.require("8.8", instruction.text, "the default .block32");
  // The manual allows no scale with .kind::i8, but ptxas takes one.
  if (instruction.operand("scale") == nullptr || mnemonic.has("kind::i8")) return;
  context.require("/100f", instruction.text, "scaling the accumulator");
  forbid(!mnemonic.which({"kind::f16", "kind::tf32"}), instruction,
         "only .kind::f16 and .kind::tf32 can scale the accumulator");
}

void check_texture(const Context& context, const Instruction& instruction) {
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  const auto image = std::ranges::find(instruction.operands, Space::kOpaque, &Operand::space);
  if (image == instruction.operands.end()) return;
  if (image->values.front().kind == Value::Kind::kRegister)
    context.require("3.1/20", instruction.text, "a texture or surface in a register");
  const auto geometry = mnemonic.which({"1d", "a1d", "2d", "a2d", "2dms", "a2dms", "3d", "cube", "acube"});
  if (!geometry) return;
  const size_t axes = std::array{1U, 1U, 2U, 2U, 2U, 2U, 4U, 4U, 4U}[*geometry];
  const bool is_cube = mnemonic.which({"cube", "acube"}).has_value();
  const bool has_samples = mnemonic.which({"2dms", "a2dms"}).has_value();
  const auto holds = [](size_t count, size_t least) { return count >= least && count <= 4 && count != 3; };
  forbid(
      !holds(image->values.size() - 1, axes < 4 && (has_samples || mnemonic.which({"a1d", "a2d"})) ? axes + 1 : axes),
      instruction, "these coordinates do not suit the geometry",
      "give one for each axis, after any layer and sample, and pad three to four");
  if (mnemonic.opcode().starts_with("su")) {
    return forbid(mnemonic.has("v4") && mnemonic.has("b64"), instruction, "this vector is too wide for one access");
  }
  const bool is_integer = mnemonic.type(1) == Type::kS32;
  forbid(is_cube && is_integer, instruction, "a cube takes .f32 coordinates");
  forbid(has_samples && (!is_integer || mnemonic.which({"level", "grad"})), instruction,
         "a multisample texture takes .s32 coordinates, and has no levels");
  forbid(instruction.operand("depth") != nullptr && (is_integer || mnemonic.has("3d")), instruction,
         "a depth comparison needs .f32 coordinates, and cannot be .3d");
  const Operand* offset = instruction.operand("offset");
  forbid(offset != nullptr && (is_cube || !holds(offset->values.size(), axes)), instruction,
         "this offset does not suit the geometry");
  for (const Operand* gradient : {instruction.operand("dx"), instruction.operand("dy")}) {
    forbid(gradient != nullptr && (is_cube ? !holds(gradient->values.size(), 1) : gradient->values.size() != axes),
           instruction, "this gradient does not suit the geometry");
  }
}

}  // namespace

void check_instruction_rules(const Context& context, const Instruction& instruction) {
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  const std::string_view opcode = mnemonic.opcode();
  const std::string_view family = mnemonic.form().family;
  const isa::Target& target = context.module.target;
  check_address_width(instruction);
  if (is_one_of(mnemonic.name(), {"ld", "ldu", "st", "atom", "red"})) {
    if (mnemonic.space() == Space::kGeneric) context.require("2.0/20", instruction.text, "generic addressing");
    if (mnemonic.type() == Type::kB128 && mnemonic.has("sys"))
      context.require("8.4", instruction.text, ".sys with .b128");
    forbid(mnemonic.space() == Space::kShared && mnemonic.has("L2::cache_hint"), instruction,
           "a cache hint applies only to global memory");
    if (opcode != "atom" && opcode != "red") return check_load_or_store(context, instruction);
    const bool is_wide = isa::bits_of(mnemonic.type()) == 64;
    const bool is_shared = mnemonic.space() == Space::kShared;
    context.require(is_shared && is_wide   ? "2.0/20"
                    : is_shared || is_wide ? "/12"
                                           : "/11",
                    instruction.text, "this atomic");
  } else if (opcode == "mov") {
    forbid(instruction.operands[0].form->has(OperandForm::kPacked) && instruction.operands[0].values.size() > 1 &&
               instruction.operands[1].values.size() > 1,
           instruction, "mov packs or unpacks a vector, not both", "copy a vector with mov.v2 or mov.v4");
  } else if (opcode == "vmad") {
    const auto negated = [&](std::string_view name) { return instruction.operand(name)->values.front().negated; };
    forbid(negated("a") != negated("b") && negated("c"), instruction, "vmad can negate the product or c, but not both");
  } else if (opcode == "movmatrix" || (family == "video" && (opcode.ends_with('2') || opcode.ends_with('4')))) {
    const auto is_constant = [](const Operand& operand) {
      return operand.values.front().kind == Value::Kind::kConstant;
    };
    forbid(std::ranges::any_of(instruction.operands, is_constant), instruction, "this instruction takes no constants",
           "put the value in a register with mov");
  } else if (opcode == "shfl" || opcode == "vote") {
    forbid(!mnemonic.has("sync") && target.version >= 64 && target.architecture.sm >= 70, instruction,
           "from .version 6.4 and sm_70 on, this instruction needs .sync",
           "add .sync, and a mask of the lanes that take part as the last operand");
  } else if (is_one_of(family, {"wmma", "wgmma", "tcgen05"})) {
    check_matrix(context, instruction);
  } else if (opcode == "alloca") {
    const Operand* alignment = instruction.operand("alignment");
    forbid(alignment != nullptr && !std::has_single_bit(alignment->values.front().bits), instruction,
           "alignment must be a power of two");
  } else if (const Operand* fraction = instruction.operand("fraction")) {
    const Value& value = fraction->values.front();
    const auto real = std::bit_cast<float>(static_cast<uint32_t>(value.bits));
    forbid(value.kind == Value::Kind::kConstant && !(real > 0 && real <= 1), instruction,
           "the fraction must be above 0 and at most 1");
  } else if (is_one_of(family, {"async", "mbarrier", "tensor_copy"})) {
    check_async(context, instruction);
  } else if (family == "multimem" && !mnemonic.has("async")) {
    check_multimem(instruction);
  } else if (family == "texture") {
    check_texture(context, instruction);
  }
}

}  // namespace ptxrun::ir
