#include "interp/dwarf/sections.h"

#include <elf.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "grammar/constant.h"
#include "grammar/diagnostics.h"
#include "grammar/lexer.h"
#include "support/text.h"

namespace ptxrun::dwarf {
namespace {

using syntax::Token;

/// A variable's address has its number above these bits.
constexpr uint32_t kSymbolShift = 32;

/// Bytes that wait for the value of `name - subtracted + addend`.
struct Reference {
  Bytes* section;
  size_t offset;
  size_t size;
  std::string_view name;
  std::string_view subtracted = {};
  uint64_t addend = 0;
};

class Assembler {
 public:
  Assembler(std::string_view text, std::map<std::string_view, Bytes>& sections) : lexer_(text) {
    for (take(); next_.kind != Token::Kind::kEnd;) {
      const Token token = take();
      if (token.text == ".section") {
        const std::string_view name = take().text;
        labels[name] = 0;
        read_section(sections[name]);
      } else if (token.kind == Token::Kind::kName && accept(":")) {
        labels.emplace(token.text, token.text.data() - text.data());
      }
    }
  }

  std::unordered_map<std::string_view, uint64_t> labels;
  std::vector<Reference> references;

 private:
  Token take() { return std::exchange(next_, lexer_.next_token()); }
  bool accept(std::string_view text) { return next_.text == text && !take().text.empty(); }
  uint64_t take_integer() {
    return next_.kind == Token::Kind::kInteger ? syntax::integer_literal(take().text).bits : 0;
  }

  void read_section(Bytes& section) {
    accept("{");
    while (next_.kind != Token::Kind::kEnd && !accept("}")) {
      const std::string_view word = take().text;
      if (accept(":")) {
        labels[word] = section.size();
      } else if (is_one_of(word, {".b8", ".b16", ".b32", ".b64"})) {
        const size_t size = *parse_number<size_t>(word.substr(2)) / 8;
        do read_value(section, size);
        while (accept(","));
      }
    }
  }

  void read_value(Bytes& section, size_t size) {
    const size_t offset = section.size();
    section.resize(offset + size);
    if (next_.kind == Token::Kind::kName || next_.kind == Token::Kind::kDotWord) {
      Reference& reference = references.emplace_back(Reference{&section, offset, size, take().text});
      if (accept("+")) reference.addend = take_integer();
      if (accept("-")) reference.subtracted = take().text;
      return;
    }
    const bool is_negative = accept("-");
    const uint64_t magnitude = take_integer();
    store_bits({&section[offset], size}, is_negative ? -magnitude : magnitude);
  }

  syntax::Lexer lexer_;
  Token next_;
};

}  // namespace

Sections::Sections(std::string_view text) {
  try {
    assemble(text);
  } catch (const SourceError&) {
    // The sections of a large module have not been checked.
    sections_.clear();
  }
}

void Sections::assemble(std::string_view text) {
  Assembler assembler(text, sections_);
  const auto value_of = [&](std::string_view name) -> uint64_t {
    // ptxas is the one to make .debug_line, so its name has no definition.
    if (name.empty() || name.starts_with('.')) return 0;
    const auto [entry, is_new] = assembler.labels.try_emplace(name, (symbols_.size() + 1) << kSymbolShift);
    if (is_new) symbols_.push_back(name);
    return entry->second;
  };
  for (const Reference& reference : assembler.references) {
    const uint64_t value = value_of(reference.name) + reference.addend;
    store_bits({reference.section->data() + reference.offset, reference.size}, value - value_of(reference.subtracted));
  }
}

std::optional<SymbolOffset> Sections::symbol_at(uint64_t address) const {
  const uint64_t index = (address >> kSymbolShift) - 1;
  if (index >= symbols_.size()) return std::nullopt;
  return SymbolOffset{symbols_[index], static_cast<uint32_t>(address)};
}

Bytes Sections::as_elf() const {
  Bytes file(sizeof(Elf64_Ehdr));
  const auto append = [&](std::span<const std::byte> bytes) {
    const size_t offset = align_up(file.size(), alignof(Elf64_Shdr));
    file.resize(offset + bytes.size());
    std::ranges::copy(bytes, file.data() + offset);
    return offset;
  };

  std::vector<Elf64_Shdr> headers(1);
  std::string names(1, '\0');
  const auto add_section = [&](size_t name, uint32_t type, std::span<const std::byte> bytes) {
    Elf64_Shdr& header = headers.emplace_back();
    header.sh_name = static_cast<uint32_t>(name);
    header.sh_type = type;
    header.sh_offset = append(bytes);
    header.sh_size = bytes.size();
    header.sh_addralign = 1;
  };
  for (const auto& [name, bytes] : sections_) {
    add_section(names.size(), SHT_PROGBITS, bytes);
    names.append(name).push_back('\0');
  }
  add_section(0, SHT_STRTAB, std::as_bytes(std::span(names)));

  Elf64_Ehdr header{};
  std::ranges::copy(
      std::initializer_list<unsigned char>{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      std::begin(header.e_ident));
  header.e_type = ET_EXEC;
  header.e_machine = EM_CUDA;
  header.e_version = EV_CURRENT;
  header.e_shoff = append(std::as_bytes(std::span(headers)));
  header.e_ehsize = sizeof(Elf64_Ehdr);
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = static_cast<uint16_t>(headers.size());
  header.e_shstrndx = static_cast<uint16_t>(headers.size() - 1);
  store_as(file.data(), header);
  return file;
}

}  // namespace ptxrun::dwarf
