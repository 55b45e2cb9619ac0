#include "crosscheck/agent/textures.h"

#include "crosscheck/agent/driver.h"
#include "dropin/texture_calls.h"
#include "gpu/driver_textures.h"

namespace ptxrun::agent {
namespace {

using texture::Descriptor;

/// The one instruction that writes each register, or null for a register that several write.
std::map<const ir::Register*, const ir::Instruction*> definitions_in(const ir::Function& kernel) {
  std::map<const ir::Register*, const ir::Instruction*> definitions;
  for (const ir::Instruction& instruction : kernel.body) {
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (is_written && !definitions.emplace(value.reg, &instruction).second) definitions[value.reg] = nullptr;
    });
  }
  return definitions;
}

CUarray level_of(const Descriptor& array, uint32_t level) {
  if (array.image.levels == 0) return std::bit_cast<CUarray>(array.address);
  return PTXRUN_ASK(cuMipmappedArrayGetLevel, std::bit_cast<CUmipmappedArray>(array.address), level);
}

}  // namespace

TextureParameters texture_parameters_of(const ir::Function& kernel, std::span<const ir::Instruction* const> uses) {
  TextureParameters parameters;
  if (uses.empty()) return parameters;
  auto definitions = definitions_in(kernel);
  // Follows copies back, to a register that is no copy or to a variable's address.
  const auto source_of = [&](ir::Value value) {
    for (size_t left = kernel.body.size(); left > 0 && value.kind == ir::Value::Kind::kRegister; --left) {
      const ir::Instruction* const copy = definitions[value.reg];
      if (copy == nullptr || !copy->is(Opcode::kMov) || copy->operands.back().values.size() != 1) break;
      const uint64_t offset = value.bits;
      value = copy->operands.back().values.front();
      value.bits += offset;
    }
    return value;
  };
  const std::vector<ir::Parameter>& inputs = kernel.signature.inputs;
  for (const ir::Instruction* use : uses) {
    const auto operand = std::ranges::find(use->operands, isa::Space::kOpaque, &ir::Operand::space);
    if (operand == use->operands.end()) continue;
    const ir::Value handle = source_of(operand->values.front());
    const ir::Instruction* const load = handle.reg != nullptr ? definitions[handle.reg] : nullptr;
    const bool loads_parameter = load != nullptr && load->is(Opcode::kLd) && load->has(Modifier::kParam);
    const ir::Value address = loads_parameter ? source_of(load->operand("a")->values.front()) : ir::Value();
    const auto input = std::ranges::find(inputs, address.variable, &ir::Parameter::variable);
    if (address.variable == nullptr || input == inputs.end())
      throw Unchecked{"it uses a texture or surface that does not come straight from an argument", true};
    const std::vector<ir::Value>& loaded = load->operand("d")->values;
    const auto element = static_cast<size_t>(std::ranges::find(loaded, handle.reg, &ir::Value::reg) - loaded.begin());
    parameters[{static_cast<size_t>(input - inputs.begin()), address.bits + element * sizeof(uint64_t)}] =
        operand->form->name == "surface" ? Descriptor::Kind::kSurface : Descriptor::Kind::kTexture;
  }
  return parameters;
}

std::optional<Descriptor> descriptor_of(uint64_t handle, Descriptor::Kind kind) {
  const bool is_texture = kind == Descriptor::Kind::kTexture;
  CUDA_RESOURCE_DESC resource{};
  if ((is_texture ? cuTexObjectGetResourceDesc : cuSurfObjectGetResourceDesc)(&resource, handle) != CUDA_SUCCESS)
    return std::nullopt;
  Descriptor descriptor;
  descriptor.kind = kind;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    descriptor.address = std::bit_cast<uint64_t>(resource.res.array.hArray);
    descriptor.image = dropin::image_of(PTXRUN_ASK(cuArray3DGetDescriptor, resource.res.array.hArray));
  } else if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    auto* const whole = resource.res.mipmap.hMipmappedArray;
    descriptor.address = std::bit_cast<uint64_t>(whole);
    descriptor.image =
        dropin::image_of(PTXRUN_ASK(cuArray3DGetDescriptor, PTXRUN_ASK(cuMipmappedArrayGetLevel, whole, 0U)));
    uint32_t& levels = descriptor.image.levels;
    for (CUarray level = nullptr;
         levels < descriptor.image.most_levels() && cuMipmappedArrayGetLevel(&level, whole, levels) == CUDA_SUCCESS;)
      ++levels;
  } else {
    dropin::set_memory_to_allocation(descriptor, resource);
  }
  if (!is_texture) return descriptor;
  if (CUDA_RESOURCE_VIEW_DESC view{};
      cuTexObjectGetResourceViewDesc(&view, handle) == CUDA_SUCCESS && view.format != CU_RES_VIEW_FORMAT_NONE)
    throw Unchecked{"it uses a view of a texture"};
  dropin::set_sampler(descriptor, PTXRUN_ASK(cuTexObjectGetTextureDesc, handle));
  return descriptor;
}

Bytes download_array(const Descriptor& array) {
  Bytes texels(array.image.bytes());
  for (uint32_t level = 0; level < array.image.level_count(); ++level) {
    const CUDA_MEMCPY3D copy =
        download_of(level_of(array, level), array.image, level, &texels[array.image.level_offset(level)]);
    require(cuMemcpy3D(&copy), "cuMemcpy3D");
  }
  return texels;
}

}  // namespace ptxrun::agent
