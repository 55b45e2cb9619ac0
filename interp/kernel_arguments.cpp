#include "interp/kernel_arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun {
namespace {

using isa::Type;

bool holds_integers(Type type) { return isa::is_integer(type) || type == Type::kU16x2 || type == Type::kS16x2; }

bool is_of_kind(Type given, Type wanted) {
  if (isa::is_bits(given) || isa::is_bits(wanted) || given == wanted) return true;
  if (!isa::is_float(wanted)) return holds_integers(given);
  return (given == Type::kTf32 && wanted == Type::kF32) || (given == Type::kF16 && wanted == Type::kF16x2);
}

}  // namespace

const ir::Function& find_kernel(const ir::Program& program, std::string_view name) {
  if (const ir::Function* named = program.function_named(name); named != nullptr && named->is_kernel) return *named;
  const std::vector<const ir::Function*> kernels = program.kernels();
  if (kernels.empty()) throw BadInput("there is no kernel (.entry); 'ptxrun call' runs a .func");
  std::vector<std::string_view> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &ir::Function::name);
  return **std::ranges::find(kernels, choose_symbol(name, names, "kernel"), &ir::Function::name);
}

bool suits(const Argument& argument, const ir::Parameter& parameter) {
  // An array of bytes is a structure, whose members have no types.
  if (parameter.is_array && isa::bytes_of(parameter.type) == 1) return true;
  if (!argument.pointers.empty() && isa::is_float(parameter.type)) return false;
  return !argument.scalar_type || is_of_kind(*argument.scalar_type, parameter.type);
}

void check_argument_type(const Argument& argument, const ir::Parameter& parameter, size_t number) {
  if (suits(argument, parameter)) return;
  const std::string_view wanted = isa::name_of(parameter.type);
  if (!argument.pointers.empty()) {
    throw BadInput(
        fmt::format("argument {} is a buffer's address, but parameter '{}' is .{}", number, parameter.name, wanted));
  }
  throw BadInput(fmt::format(
      "argument {0} is {1}, but parameter '{2}' is .{3}; write {3}:VALUE, or b{4}:BITS to pass bits", number,
      isa::name_of(*argument.scalar_type), parameter.name, wanted, 8 * isa::bytes_of(parameter.type)));
}

uint32_t allocate_shared_pointers(const Launch& launch, const ir::Function& kernel, uint32_t base,
                                  std::span<Bytes> values) {
  constexpr uint64_t kAlignment = 128;  // That of OpenCL's largest type.
  uint64_t end = uint64_t{base} + launch.shared_bytes;
  for (size_t i = 0; i < std::min(values.size(), kernel.signature.inputs.size()); ++i) {
    const ir::Parameter& parameter = kernel.signature.inputs[i];
    if (parameter.pointee != isa::Space::kShared || values[i].size() > sizeof(uint64_t)) continue;
    uint64_t address = base + static_cast<uint64_t>(load_bits(values[i]));
    if (const std::vector<Pointer>& pointers = launch.arguments[i].pointers; !pointers.empty()) {
      const Buffer& buffer = launch.buffers[pointers.front().buffer];
      if (std::ranges::any_of(buffer.data, [](std::byte each) { return each != std::byte{0}; })) {
        throw BadInput(
            fmt::format("parameter '{}' points to shared memory, which cannot start with the contents of "
                        "buffer '{}'; give only its type and count",
                        parameter.name, buffer.name));
      }
      address = align_up(end, kAlignment);
      end = address + buffer.data.size();
    } else if (address - base >= launch.shared_bytes) {
      throw BadInput(
          fmt::format("parameter '{}' points to shared memory, and offset {} is outside the launch's {} "
                      "dynamic bytes; TYPE[COUNT] gives it memory of its own",
                      parameter.name, address - base, launch.shared_bytes));
    }
    store_bits(values[i], address);
  }
  return static_cast<uint32_t>(std::min<uint64_t>(end - base, UINT32_MAX));
}

}  // namespace ptxrun
