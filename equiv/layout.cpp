#include "equiv/layout.h"

#include <fmt/format.h>

#include <numeric>

#include "support/errors.h"

namespace ptxrun::equiv {
namespace {

/// The bytes that a pointer gets where the code does not show how many it needs.
constexpr uint64_t kGuessedSize = 256;
constexpr uint64_t kLargestRegion = uint64_t{1} << 24;
/// The widest access is a vector of this many bytes.
constexpr uint64_t kWidestAccess = 32;

/// One flag for each byte of a region.
using ByteSet = std::vector<bool>;

uint64_t end_of(const Access& access) { return access.offset + isa::bytes_of(access.type); }

uint64_t extent_of(const Accesses& accesses) {
  uint64_t extent = 0;
  for (const Access& access : accesses.placed) extent = std::max(extent, end_of(access));
  return extent;
}

void mark(ByteSet& bytes, uint64_t begin, uint64_t end, bool value) {
  for (uint64_t at = begin; at < std::min<uint64_t>(end, bytes.size()); ++at) bytes[at] = value;
}

uint64_t count_in(const ByteSet& bytes, uint64_t begin, uint64_t size) {
  uint64_t count = 0;
  for (uint64_t at = begin; at < std::min<uint64_t>(begin + size, bytes.size()); ++at) count += bytes[at] ? 1U : 0U;
  return count;
}

ByteSet bytes_in(const Accesses& accesses, uint64_t size) {
  ByteSet bytes(size, accesses.anywhere.has_value());
  for (const Access& access : accesses.placed) mark(bytes, access.offset, end_of(access), true);
  return bytes;
}

/// The type of the element that begins at each offset.
using Elements = std::map<uint64_t, Type>;

Elements elements_of_type(Type type, const ByteSet& used) {
  Elements elements;
  const uint64_t size = isa::bytes_of(type);
  for (uint64_t offset = 0; offset < used.size(); offset += size) {
    if (offset + size <= used.size() && count_in(used, offset, size) != 0) elements[offset] = type;
    for (uint64_t at = offset; offset + size > used.size() && at < used.size(); ++at) {
      if (used[at]) elements[at] = Type::kB8;
    }
  }
  return elements;
}

/// Floats stay whole. The other bytes are cut wherever an access begins or ends.
Elements elements_in_use(const Accesses& accesses, ByteSet rest) {
  Elements elements;
  ByteSet is_cut(rest.size());
  for (const Access& access : accesses.placed) {
    for (const uint64_t cut : {access.offset, end_of(access)}) mark(is_cut, cut, cut + 1, true);
    const Type type = element_type_in(access.type);
    const uint64_t size = isa::bytes_of(type);
    for (uint64_t offset = access.offset; float_format_of(type) && offset < end_of(access); offset += size) {
      if (count_in(rest, offset, size) != size) continue;
      elements[offset] = type;
      mark(rest, offset, offset + size, false);
    }
  }
  for (uint64_t offset = 0, size = 1; offset < rest.size(); offset += size) {
    size = rest[offset] ? sizeof(uint64_t) : 1;
    while (size > 1 &&
           (offset % size != 0 || count_in(rest, offset, size) != size || count_in(is_cut, offset + 1, size - 1) != 0))
      size /= 2;
    if (!rest[offset]) continue;
    const auto is_signed_here = [&](const Access& access) {
      return access.offset == offset && isa::bytes_of(access.type) == size && isa::is_signed(access.type);
    };
    const auto found = std::ranges::find_if(accesses.placed, is_signed_here);
    elements[offset] = found != accesses.placed.end() ? found->type : bits_type(size);
  }
  return elements;
}

/// Joins neighbours of one type. A member is named by its offset, unless it is the only one and comes first.
std::vector<Member> members_of(const Elements& elements, const Item& region, bool is_boolean) {
  std::vector<Member> members;
  for (const auto& [offset, type] : elements) {
    if (!members.empty() && members.back().item.type == type &&
        members.back().offset + members.back().item.size() == offset) {
      ++members.back().item.count;
      continue;
    }
    Item item{fmt::format("{}.{}", region.name, offset), type, 1, region.aliases};
    item.aliases.push_back(region.name);
    members.push_back({std::move(item), offset, is_boolean});
  }
  if (members.size() == 1 && members.front().offset == 0) members.front().item.name = region.name;
  return members;
}

/// The gaps between the members that a side writes which their alignment explains.
ByteSet padding_in(const Accesses& writes, uint64_t size, uint64_t alignment) {
  const ByteSet written = bytes_in(writes, size);
  ByteSet padding(size);
  for (uint64_t begin = 1; begin < size; ++begin) {
    if (written[begin] || !written[begin - 1]) continue;
    uint64_t end = begin;
    while (end < size && !written[end]) ++end;
    const auto next = std::ranges::find(writes.placed, end, &Access::offset);
    const uint64_t next_alignment = next != writes.placed.end() ? isa::bytes_of(next->type) : alignment;
    if (end - begin < next_alignment) mark(padding, begin, end, true);
  }
  return padding;
}

class LayoutBuilder {
 public:
  LayoutBuilder(const BySide<FunctionSide>& sides, const Request& request)
      : request_(request), signature_(common_signature(sides, request)) {
    std::vector<Passing> passing;
    for (const Slot& slot : signature_.inputs) {
      const Retyping* const retyping = request.retyping_of(slot.item);
      const bool is_array = retyping != nullptr && retyping->count && slot.is_scalar && slot.size == sizeof(uint64_t) &&
                            *retyping->count * isa::bytes_of(retyping->type) != slot.size;
      passing.push_back(is_array && slot.passing == Passing::kUnknown ? Passing::kPointer : slot.passing);
      if (passing.back() == Passing::kPointer) uses_[{std::ssize(passing) - 1, 0}];
    }
    for (const size_t side : kSides) {
      footprints_[side] = footprint_of(*sides[side].program, *sides[side].function, passing);
      layout_.writes_globals |= footprints_[side].writes_globals;
      for (const auto& [path, use] : footprints_[side].regions) {
        uses_[path].reads.add(use.reads);
        uses_[path].writes.add(use.writes);
      }
    }
  }

  Layout build() {
    for (size_t i = 0; i < signature_.results.size(); ++i) add_slot(path_of_result(i), signature_.results[i]);
    for (size_t i = 0; i < signature_.inputs.size(); ++i) add_slot({static_cast<int64_t>(i)}, signature_.inputs[i]);
    // NOLINTNEXTLINE(modernize-loop-convert): pointers add to the list.
    for (size_t i = 0; i < layout_.regions.size(); ++i) complete(i);
    return std::move(layout_);
  }

 private:
  void add_slot(Path path, const Slot& slot) {
    const bool is_result = path.front() < 0;
    layout_.regions.push_back(
        {std::move(path), slot.item, slot.size, std::max(slot.alignment, uint64_t{1}), slot.is_scalar, is_result});
  }

  /// What the signature says of the region's contents, which is nothing for what a member points to.
  const Slot* slot_for(const Path& path) const {
    if (path.front() < 0) return &signature_.results[static_cast<size_t>(-1 - path.front())];
    const Slot& slot = signature_.inputs[static_cast<size_t>(path.front())];
    return path.size() == 1 || (path.size() == 2 && slot.is_scalar) ? &slot : nullptr;
  }

  void complete(size_t number) {
    Region region = layout_.regions[number];
    Footprint::Use use = uses_[region.path];
    const Slot* const slot = slot_for(region.path);
    const Retyping* const retyping = request_.retyping_of(region.item);
    if (region.is_pointee()) measure_pointee(region, use, slot, retyping);
    ByteSet read = bytes_in(use.reads, region.size);
    ByteSet written = bytes_in(use.writes, region.size);
    add_pointees(region, read);
    if (!region.is_scalar || region.pointers.empty()) {
      std::optional<Type> type = retyping != nullptr ? retyping->type : slot != nullptr ? slot->element : std::nullopt;
      const bool is_result = region.path.front() < 0;
      if (!region.is_pointee()) choose_bytes(region, is_result ? written : read, type, retyping);
      if (region.is_pointee() && retyping != nullptr && retyping->count && !use.reads.empty())
        read.assign(region.size, true);
      for (const auto& pointer : region.pointers) mark(read, pointer.first, pointer.first + sizeof(uint64_t), false);
      if (!type && region.is_pointee()) type = use.reads.anywhere ? use.reads.anywhere : use.writes.anywhere;
      const auto members = [&](const Accesses& accesses, const ByteSet& bytes) {
        return members_of(type ? elements_of_type(element_type_in(*type), bytes) : elements_in_use(accesses, bytes),
                          region.item, slot != nullptr && slot->is_boolean && retyping == nullptr);
      };
      if (!is_result) region.inputs = members(use.reads, read);
      if (is_result || (region.is_pointee() && (slot == nullptr || !slot->is_copy)))
        region.outputs = members(use.writes, written);
      for (Member& member : region.inputs) member.is_unread = use.reads.empty();
    }
    layout_.regions[number] = std::move(region);
  }

  void measure_pointee(Region& region, Footprint::Use& use, const Slot* slot, const Retyping* retyping) {
    for (const Footprint& footprint : footprints_) {
      if (footprint.reads_unknown) use.reads.add({{}, Type::kB8});
      if (footprint.writes_unknown) use.writes.add({{}, Type::kB8});
    }
    const uint64_t extent = std::max(extent_of(use.reads), extent_of(use.writes));
    const bool is_open = use.reads.anywhere || use.writes.anywhere;
    if (retyping != nullptr && retyping->count) {
      if (*retyping->count > kLargestRegion / isa::bytes_of(retyping->type))
        throw BadInput(fmt::format("{} is larger than {} bytes", retyping->text(), kLargestRegion));
      region.size = *retyping->count * isa::bytes_of(retyping->type);
    } else if (slot != nullptr && slot->pointee_size != 0) {
      region.size = std::max(extent, slot->pointee_size);
    } else if (is_open) {
      region.size = std::max(align_up(extent, kWidestAccess), kGuessedSize);
      layout_.has_guesses = true;
      layout_.notes.push_back(
          fmt::format("{0} points to {1} bytes, which is a guess; --type '{0}=TYPE[COUNT]' sets its size",
                      region.item.name, region.size));
    } else {
      const std::optional<Type> element = slot != nullptr ? slot->element : std::nullopt;
      region.size = align_up(std::max<uint64_t>(extent, 1), element ? isa::bytes_of(*element) : 1);
    }
    region.alignment = std::min(std::bit_ceil(region.size), kWidestAccess);
    region.is_written = !use.writes.empty();
    region.is_guarded = is_open || extent > region.size;
  }

  void add_pointees(Region& region, ByteSet& read) {
    for (const auto& [path, use] : uses_) {
      if (path.size() != region.path.size() + 1 || !std::equal(region.path.begin(), region.path.end(), path.begin()))
        continue;
      const auto offset = static_cast<uint64_t>(path.back());
      if (offset + sizeof(uint64_t) > region.size) continue;
      mark(read, offset, offset + sizeof(uint64_t), false);
      region.pointers.emplace_back(offset, layout_.regions.size());
      layout_.regions.push_back(
          {path, region.is_scalar ? region.item : Item{fmt::format("{}.{}", region.item.name, offset)}});
    }
  }

  /// Adjusts which bytes of a parameter or a result count.
  void choose_bytes(const Region& region, ByteSet& bytes, std::optional<Type> type, const Retyping* retyping) {
    const bool is_result = region.path.front() < 0;
    if (type && (region.is_scalar || (retyping != nullptr && retyping->count))) {
      const uint64_t count = retyping != nullptr ? retyping->count.value_or(1) : 1;
      if (count > region.size / isa::bytes_of(*type))
        throw BadInput(fmt::format("{} does not fit the {} bytes of {}",
                                   retyping != nullptr ? retyping->text() : "its type", region.size, region.item.name));
      bytes.assign(region.size, false);
      mark(bytes, 0, count * isa::bytes_of(*type), true);
    } else if (count_in(bytes, 0, region.size) == 0 && (region.is_scalar || is_result)) {
      bytes.assign(region.size, true);
    } else if (is_result && !type && !region.is_scalar) {
      drop_padding(region, bytes);
    }
  }

  void drop_padding(const Region& result, ByteSet& bytes) {
    const uint64_t before = count_in(bytes, 0, result.size);
    for (Footprint& footprint : footprints_) {
      const ByteSet padding = padding_in(footprint.regions[result.path].writes, result.size, result.alignment);
      for (uint64_t at = 0; at < result.size; ++at) bytes[at] = bytes[at] && !padding[at];
    }
    if (const uint64_t dropped = before - count_in(bytes, 0, result.size); dropped != 0) {
      layout_.has_guesses = true;
      layout_.notes.push_back(
          fmt::format("only one side writes {1} of the bytes of {0}, which are taken for padding; "
                      "--type {0}=b8 compares them",
                      result.item.name, dropped));
    }
  }

  const Request& request_;
  CommonSignature signature_;
  BySide<Footprint> footprints_;
  std::map<Path, Footprint::Use> uses_;
  Layout layout_;
};

}  // namespace

std::vector<size_t> Layout::in_order() const {
  std::vector<size_t> numbers(regions.size());
  std::iota(numbers.begin(), numbers.end(), size_t{0});
  std::ranges::stable_sort(numbers, {}, [&](size_t i) { return std::max<int64_t>(regions[i].path.front(), -1); });
  return numbers;
}

Layout layout_of(const BySide<FunctionSide>& sides, const Request& request) {
  return LayoutBuilder(sides, request).build();
}

}  // namespace ptxrun::equiv
