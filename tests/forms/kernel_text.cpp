#include "tests/forms/kernel_text.h"

#include "interp/ops/lower.h"
#include "support/text.h"

namespace ptxrun::testing {

bool is_runnable(const isa::Mnemonic& mnemonic) {
  return ops::is_implemented(mnemonic, isa::default_profile()) && !mnemonic.unavailable_on({90, {90, 'a'}});
}

std::vector<isa::Mnemonic> runnable_spellings(Family family) {
  std::vector<isa::Mnemonic> all;
  for (const std::string_view opcode : isa::first_words()) {
    for (const isa::Form& form : isa::forms_of(opcode)) {
      if (form.family != family) continue;
      for (const isa::Mnemonic& mnemonic : isa::spellings_of(form)) {
        if (mnemonic.first_word() == opcode && is_runnable(mnemonic)) all.push_back(mnemonic);
      }
    }
  }
  return all;
}

StableRandom random_for(std::string_view name, uint64_t seed) {
  StableHash hash;
  hash.add(as_bytes(name));
  hash.add(seed);
  return StableRandom(hash.value());
}

KernelText::KernelText(uint32_t blocks, uint32_t threads)
    : launch{{}, "form", {blocks, 1, 1}, {threads, 1, 1}, 0, {}, {}} {
  line(".reg .b32 t, i, block; .reg .b64 at; .reg .pred more;");
  line("mov.u32 t, %tid.x; mov.u32 block, %ctaid.x; mad.lo.u32 i, block, {}, t;", threads);
}

void KernelText::add_buffer(const std::string& name, isa::Type type, Bytes data) {
  parameters += fmt::format("{}.param .u64 buffer_{}", parameters.empty() ? "" : ", ", name);
  launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, launch.buffers.size()}}});
  launch.buffers.push_back({name, type, std::move(data)});
  line(".reg .b64 {0}; ld.param.u64 {0}, [buffer_{0}];", name);
}

std::string KernelText::vector_named(std::string_view name, uint32_t count) {
  std::string text;
  for (uint32_t i = 0; i < count; ++i) text += fmt::format("{}{}{}", i == 0 ? "{" : ", ", name, i);
  return text + '}';
}

std::string KernelText::load_vector(const std::string& name, isa::Type element, uint32_t count, uint32_t bits,
                                    Bytes data) {
  add_buffer(name + "_in", element, std::move(data));
  line(".reg .b{} {}<{}>; mad.wide.u32 at, i, {}, {}_in;", bits, name, count, count * bits / 8, name);
  for (uint32_t i = 0; i < count; ++i) line("ld.global.b{} {}{}, [at+{}];", bits, name, i, i * bits / 8);
  return vector_named(name, count);
}

void KernelText::store_vector(const std::string& name, isa::Type element, uint32_t count, uint32_t bits) {
  add_buffer(name + "_out", element, Bytes(launch.grid.volume() * launch.block.volume() * count * bits / 8));
  line("mad.wide.u32 at, i, {}, {}_out;", count * bits / 8, name);
  for (uint32_t i = 0; i < count; ++i) line("st.global.b{} [at+{}], {}{};", bits, i * bits / 8, name, i);
}

void KernelText::copy(std::string_view address, std::string_view buffer, uint32_t bytes, std::string_view move) {
  line(
      "{{ .reg .b32 offset, near; .reg .b64 low, high; mul.lo.u32 offset, t, 16;\n"
      "next: mad.lo.u32 near, block, {2}, offset; mad.wide.u32 at, near, 1, {1}; add.u32 near, {0}, offset;\n{3}\n"
      "add.u32 offset, offset, {4}; setp.lt.u32 more, offset, {2}; @more bra next; }}",
      address, buffer, bytes, move, 16 * launch.block.x);
}

void KernelText::copy_to_shared(std::string_view address, std::string_view buffer, uint32_t bytes) {
  copy(address, buffer, bytes, "ld.global.v2.b64 {low, high}, [at]; st.shared.v2.b64 [near], {low, high};");
}

void KernelText::copy_from_shared(std::string_view buffer, std::string_view address, uint32_t bytes) {
  copy(address, buffer, bytes, "ld.shared.v2.b64 {low, high}, [near]; st.global.v2.b64 [at], {low, high};");
}

Launch KernelText::finish() && {
  launch.files.push_back(
      {"form.ptx", fmt::format("{}.entry form({}) {} {{\n{}}}\n", header, parameters, directives, body_)});
  return std::move(launch);
}

}  // namespace ptxrun::testing
