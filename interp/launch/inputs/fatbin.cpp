#include "interp/launch/inputs/fatbin.h"

#include <fmt/format.h>
#include <lz4.h>
#include <zstd.h>

#include "support/binary.h"

namespace ptxrun::fatbin {
namespace {

struct Header {
  uint32_t magic;
  uint16_t version;
  uint16_t own_size;
  uint64_t entries_size;
};

struct EntryHeader {
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;
  static constexpr uint64_t kForOneArchitecture = 0x10'0000;
  static constexpr uint64_t kForOneFamily = 0x20'0000;

  Kind kind;
  uint16_t version;
  uint32_t own_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t sm;
  uint32_t source_offset;
  uint32_t source_size;
  uint64_t flags;
  uint64_t unknown;
  uint64_t unpacked_size;
};

constexpr uint64_t kMaxUnpackedBytes = uint64_t{1} << 30;

}  // namespace

std::string Entry::unpack() const {
  if (compression == Compression::kNone) return std::string(packed);
  if (size > kMaxUnpackedBytes || packed.size() > kMaxUnpackedBytes)
    throw BadInput(fmt::format("a fatbin's {} is larger than 1 GiB", description()));
  constexpr uint64_t kBestLz4Ratio = 255;
  const bool can_be_so_large =
      size <= (compression == Compression::kZstd ? ZSTD_getFrameContentSize(packed.data(), packed.size())
                                                 : kBestLz4Ratio * packed.size());
  if (!can_be_so_large || (compression == Compression::kZstd &&
                           ZSTD_isError(ZSTD_findFrameCompressedSize(packed.data(), packed.size())) != 0))
    throw BadInput(fmt::format("a fatbin's {} cannot hold the {} bytes that it claims", description(), size));
  std::string data(size, '\0');
  const size_t made = compression == Compression::kZstd
                          ? ZSTD_decompress(data.data(), size, packed.data(), packed.size())
                          : static_cast<size_t>(LZ4_decompress_safe(
                                packed.data(), data.data(), static_cast<int>(packed.size()), static_cast<int>(size)));
  if (made != size) throw BadInput(fmt::format("a fatbin's {} does not decompress", description()));
  return data;
}

std::string Entry::description() const {
  const char* const what = kind == Kind::kPtx ? "PTX" : kind == Kind::kCubin ? "machine code" : "intermediate code";
  return fmt::format("{} for {}", what, target.name());
}

uint64_t size_at(const std::byte* start) {
  const auto header = load_as<Header>(start);
  return header.own_size + header.entries_size;
}

std::vector<Entry> entries_of(std::string_view file) {
  const auto header = read_at<Header>(file, 0);
  std::vector<Entry> entries;
  for (std::string_view rest = part_of(file, header.own_size, header.entries_size); !rest.empty();) {
    const auto entry = read_at<EntryHeader>(rest, 0);
    if (entry.own_size < sizeof entry) throw BadInput("a fatbin's entry has a damaged header");
    const std::string_view payload = part_of(rest, entry.own_size, entry.padded_size);
    const Compression compression = (entry.flags & EntryHeader::kZstd) != 0  ? Compression::kZstd
                                    : (entry.flags & EntryHeader::kLz4) != 0 ? Compression::kLz4
                                                                             : Compression::kNone;
    const char suffix = (entry.flags & EntryHeader::kForOneArchitecture) != 0 ? 'a'
                        : (entry.flags & EntryHeader::kForOneFamily) != 0     ? 'f'
                                                                              : '\0';
    entries.push_back({entry.kind,
                       {entry.sm, suffix},
                       part_of(rest, entry.source_offset, entry.source_size),
                       compression,
                       compression == Compression::kNone ? payload : part_of(payload, 0, entry.compressed_size),
                       entry.unpacked_size});
    rest.remove_prefix(entry.own_size + payload.size());
  }
  return entries;
}

std::vector<std::string_view> fatbins_in(std::string_view section) {
  std::vector<std::string_view> fatbins;
  for (size_t at = section.find(kMagic); at != std::string_view::npos;
       at = section.find(kMagic, at + fatbins.back().size())) {
    const auto header = read_at<Header>(section, at);
    if (header.own_size < sizeof header) throw BadInput("a fatbin has a damaged header");
    const std::string_view entries = part_of(section, at + header.own_size, header.entries_size);
    fatbins.push_back(section.substr(at, header.own_size + entries.size()));
  }
  return fatbins;
}

}  // namespace ptxrun::fatbin
