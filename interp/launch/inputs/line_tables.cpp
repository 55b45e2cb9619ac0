#include "interp/launch/inputs/line_tables.h"

#include <dwarf.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "grammar/lexer.h"
#include "support/binary.h"

namespace ptxrun::cubin {
namespace {

class DwarfCursor {
 public:
  DwarfCursor(std::string_view section, uint64_t start) : offset(start), section_(section) {}

  template <class T>
  T take() {
    return read_at<T>(section_, std::exchange(offset, offset + sizeof(T)));
  }
  std::string_view take_string() {
    const std::string_view text = up_to_nul(part_of(section_, offset, section_.size() - offset));
    offset += text.size() + 1;
    return text;
  }
  uint64_t take_leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      const auto byte = take<uint8_t>();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return is_signed && byte >= 0x40 ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    throw BadInput("a number in a line table is too long");
  }

  uint64_t offset;

 private:
  std::string_view section_;
};

/// By the offset to which each applies. Targets before sm_90 keep the addend in that place.
std::map<uint64_t, Elf64_Rela> relocations_of(std::span<const elf::Section> sections, std::string_view name) {
  std::map<uint64_t, Elf64_Rela> relocations;
  for (const auto& [own_name, data] : sections) {
    const bool has_addends = own_name == fmt::format(".rela{}", name);
    if (!has_addends && own_name != fmt::format(".rel{}", name)) continue;
    for (size_t at = 0; at < data.size(); at += has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel)) {
      const auto [offset, info] = read_at<Elf64_Rel>(data, at);
      relocations[offset] = has_addends ? read_at<Elf64_Rela>(data, at) : Elf64_Rela{offset, info, 0};
    }
  }
  return relocations;
}

/// ptxas splits a path at its last slash or backslash, which may be that of an escape for a byte of UTF-8.
std::string joined_path(std::string_view folder, std::string_view name) {
  const auto is_escape = [](std::string_view digits) { return digits.find_first_not_of("01234567") >= 3; };
  const bool splits_character = name.size() >= 3 && name.starts_with('2') && is_escape(name) && folder.size() >= 4 &&
                                folder[folder.size() - 4] == '\\';
  return fmt::format("{}{}{}", folder, splits_character || folder.ends_with('\\') ? '\\' : '/', name);
}

/// Whether it is one string between quotes.
bool is_string_of_ptx(std::string_view path) {
  const std::string quoted = fmt::format("\"{}\"", path);
  const syntax::Token token = syntax::Lexer(quoted).next_token();
  return token.kind == syntax::Token::Kind::kString && token.text.size() == quoted.size();
}

std::vector<std::string> take_files(DwarfCursor& cursor) {
  std::vector<std::string_view> folders;
  for (auto folder = cursor.take_string(); !folder.empty(); folder = cursor.take_string()) folders.push_back(folder);
  std::vector<std::string> files;
  for (auto name = cursor.take_string(); !name.empty(); name = cursor.take_string()) {
    const uint64_t folder = cursor.take_leb128() - 1;
    files.push_back(folder < folders.size() ? joined_path(folders[folder], name) : std::string(name));
    if (!is_string_of_ptx(files.back())) throw BadInput("a line table has a path that no `.file` could have given");
    // Its time and its size.
    cursor.take_leb128();
    cursor.take_leb128();
  }
  return files;
}

/// Runs one table's program, as section 6.2 of DWARF 2 defines it.
class LineProgram {
 public:
  LineProgram(DwarfCursor cursor, const std::map<uint64_t, Elf64_Rela>& relocations)
      : cursor_(cursor), relocations_(relocations) {}

  LineTable run(uint64_t end) && {
    const auto version = cursor_.take<uint16_t>();
    const auto header_size = cursor_.take<uint32_t>();
    const uint64_t start = cursor_.offset + header_size;
    header_ = cursor_.take<Header>();
    if (version < 2 || version > 3 || header_.line_range == 0) throw BadInput("a line table has an unknown form");
    for (unsigned opcode = 1; opcode < header_.first_special; ++opcode) operands_.push_back(cursor_.take<uint8_t>());
    table_.files = take_files(cursor_);
    for (cursor_.offset = start; cursor_.offset < end;) step(cursor_.take<uint8_t>());
    return std::move(table_);
  }

 private:
  struct Header {
    uint8_t instruction_bytes;
    uint8_t starts_as_statement;
    int8_t line_base;
    uint8_t line_range;
    uint8_t first_special;
  };

  void advance(uint64_t instructions) { row_.address += instructions * header_.instruction_bytes; }
  void add_row() {
    if (!sequence_.rows.empty() && row_.address < sequence_.rows.back().address)
      throw BadInput("the rows of a line table are out of order");
    sequence_.rows.push_back(row_);
  }

  void step(uint8_t opcode) {
    if (opcode >= header_.first_special) {
      const int change = opcode - header_.first_special;
      advance(static_cast<uint64_t>(change / header_.line_range));
      row_.line += static_cast<uint32_t>(header_.line_base + change % header_.line_range);
      return add_row();
    }
    switch (opcode) {
      case 0: return step_extended();
      case DW_LNS_copy: return add_row();
      case DW_LNS_advance_pc: return advance(cursor_.take_leb128());
      case DW_LNS_advance_line: row_.line += static_cast<uint32_t>(cursor_.take_leb128(true)); return;
      case DW_LNS_set_file: row_.file = static_cast<uint32_t>(cursor_.take_leb128()); return;
      case DW_LNS_const_add_pc: return advance((0xFFU - header_.first_special) / header_.line_range);
      case DW_LNS_fixed_advance_pc: row_.address += cursor_.take<uint16_t>(); return;
      default:
        for (unsigned i = 0; i < operands_[opcode - 1]; ++i) cursor_.take_leb128();
    }
  }

  void step_extended() {
    // Older releases of elfutils lack these.
    constexpr uint8_t kInlinedCall = 0x90;
    constexpr uint8_t kFunctionName = 0x91;
    const uint64_t size = cursor_.take_leb128();
    const uint64_t end = cursor_.offset + size;
    switch (cursor_.take<uint8_t>()) {
      case DW_LNE_end_sequence:
        add_row();
        table_.sequences.push_back(std::exchange(sequence_, {}));
        row_ = {};
        break;
      case DW_LNE_set_address: set_address(); break;
      case kInlinedCall: row_.call = static_cast<uint32_t>(cursor_.take_leb128()); [[fallthrough]];
      case kFunctionName: row_.callee = static_cast<uint32_t>(cursor_.take_leb128()); break;
      default: break;
    }
    cursor_.offset = end;
  }

  void set_address() {
    const auto found = relocations_.find(cursor_.offset);
    const Elf64_Rela relocation = found != relocations_.end() ? found->second : Elf64_Rela{};
    const auto symbol = static_cast<uint32_t>(ELF64_R_SYM(relocation.r_info));
    if (!sequence_.rows.empty() && symbol != sequence_.symbol) throw BadInput("a line table mixes functions");
    sequence_.symbol = symbol;
    row_.address = cursor_.take<uint64_t>() + static_cast<uint64_t>(relocation.r_addend);
  }

  DwarfCursor cursor_;
  const std::map<uint64_t, Elf64_Rela>& relocations_;
  Header header_{};
  std::vector<uint8_t> operands_;  ///< How many each standard opcode has.
  LineTable table_;
  LineSequence sequence_;
  LineRow row_;
};

}  // namespace

std::vector<LineTable> line_tables_in(std::span<const elf::Section> sections, std::string_view name) {
  const auto section = std::ranges::find(sections, name, &elf::Section::name);
  if (section == sections.end()) return {};
  const std::map<uint64_t, Elf64_Rela> relocations = relocations_of(sections, name);
  std::vector<LineTable> tables;
  for (DwarfCursor cursor(section->data, 0); cursor.offset < section->data.size();) {
    const auto size = cursor.take<uint32_t>();
    tables.push_back(LineProgram(cursor, relocations).run(cursor.offset + size));
    cursor.offset += size;
  }
  return tables;
}

}  // namespace ptxrun::cubin
