#include "support/elf.h"

#include <elf.h>

#include <algorithm>

#include "support/binary.h"

namespace ptxrun::elf {
namespace {

std::string_view string_in(std::string_view table, uint64_t offset) {
  return up_to_nul(table.substr(std::min<uint64_t>(offset, table.size())));
}

}  // namespace

bool is_elf(std::string_view file) {
  return file.starts_with(ELFMAG) && file.size() > EI_CLASS && file[EI_CLASS] == ELFCLASS64;
}

std::vector<Section> sections_of(std::string_view file) {
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (header.e_shoff == 0) return {};
  const auto entry = [&](uint64_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto data_of = [&](const Elf64_Shdr& section) {
    // A cubin has types of its own that take no room in the file.
    const bool has_data = section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_type < SHT_LOPROC;
    return has_data ? part_of(file, section.sh_offset, section.sh_size) : "";
  };
  // Numbers too large for the header are in the first entry.
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : entry(0).sh_size;
  const std::string_view names = data_of(entry(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : entry(0).sh_link));
  std::vector<Section> sections;
  for (uint64_t index = 1; index < count; ++index)
    sections.push_back({string_in(names, entry(index).sh_name), data_of(entry(index))});
  return sections;
}

std::vector<std::string_view> imports_of(std::string_view file) {
  std::string_view symbols;
  std::string_view names;
  for (const auto& [name, data] : sections_of(file)) {
    if (name == ".dynsym") symbols = data;
    if (name == ".dynstr") names = data;
  }
  std::vector<std::string_view> imports;
  for (size_t offset = sizeof(Elf64_Sym); offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
    const auto symbol = read_at<Elf64_Sym>(symbols, offset);
    if (symbol.st_shndx == SHN_UNDEF) imports.push_back(string_in(names, symbol.st_name));
  }
  return imports;
}

}  // namespace ptxrun::elf
