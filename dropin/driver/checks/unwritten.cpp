#include "dropin/driver/checks/unwritten.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "dropin/driver/checks/findings.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/settings.h"
#include "interp/machine/address_names.h"
#include "interp/sanitize/taint/missing_bytes.h"
#include "interp/sanitize/taint/poison.h"

namespace ptxrun::dropin {
namespace {

using sanitize::History;
using sanitize::TaintShadow;

History::Event host_event(CallSite site, const char* role) {
  return [site, role] { return site.side(role); };
}

class CarriedTaints final : public sanitize::GlobalTaints {
 public:
  void on_surface_stores() override {
    for (const auto& [address, array] : std::exchange(tainted_arrays, {})) {
      if (const auto shadow = array.lock()) shadow->clear();
    }
  }

  std::map<CUdeviceptr, std::weak_ptr<TaintShadow>> tainted_arrays;

 private:
  std::shared_ptr<TaintShadow> make_shadow(const Allocation& memory) override {
    using Kind = dropin::Allocation::Kind;
    const dropin::Allocation* const allocation = allocation_at(memory.region.base);
    const bool is_mapping = allocation != nullptr && allocation->kind == Kind::kVirtual;
    if (is_mapping && allocation->file->shadow != nullptr) return allocation->file->shadow;
    auto shadow = GlobalTaints::make_shadow(memory);
    shadow->is_exposed = !machine::is_device_address(memory.region.base);
    // Other memory that the driver maps for itself is an alias of some that other processes may have.
    if (allocation == nullptr) shadow->is_exposed |= memory.is_mapped;
    if (allocation == nullptr || allocation->kind == Kind::kVariable) return shadow;
    shadow->allocation = host_event(allocation->allocated_at, "allocation");
    shadow->is_poisoned = allocation->kind == Kind::kManaged && is_sanitizing();
    shadow->is_exposed |= allocation->file != nullptr && allocation->file->is_exposed();
    if (!is_mapping) return shadow;
    if (!shadow->is_exposed) shadow->forget(0, shadow->size());
    return allocation->file->shadow = shadow;
  }
};

/// As much of a range as lies in one allocation, or outside all.
struct Piece {
  Piece(CUdeviceptr start, uint64_t most) : address(start), size(most) {
    const machine::Region region = device_memory().region_near(start);
    if (!region.contains(start, 1)) return;
    memory = device_memory().at_or_before(start);
    offset = start - region.base;
    size = std::min(most, region.size - offset);
  }

  const std::shared_ptr<TaintShadow>& shadow() const { return carried_taints().shadow_of(device_memory(), *memory); }

  CUdeviceptr address;
  uint64_t size;
  const machine::GlobalMemory::Allocation* memory = nullptr;
  uint64_t offset = 0;
};

/// A range may cross mappings that adjoin.
void for_each_piece(CUdeviceptr address, uint64_t size, const auto& visit) {
  for (uint64_t done = 0; done < size;) {
    const Piece piece(address + done, size - done);
    if (piece.memory != nullptr) visit(piece);
    done += piece.size;
  }
}

/// The taints of a piece that is being read. Those of managed memory are found now, and only where too many words match
/// to be chance.
std::shared_ptr<const TaintShadow> taints_of(const Piece& piece) {
  constexpr uint64_t kWord = sizeof(uint32_t);
  const std::shared_ptr<TaintShadow>& shadow = piece.shadow();
  shadow->has_unread_result = false;
  if (!shadow->is_poisoned) return shadow;
  const auto found = std::make_shared<TaintShadow>(isa::Space::kGlobal, shadow->size());
  found->allocation = shadow->allocation;
  found->layout = shadow->layout;
  sanitize::PoisonFinder finder(piece.memory->region);
  const uint64_t end = piece.offset + piece.size;
  for (uint64_t at = align_up(piece.offset, kWord); at + kWord <= end; at += kWord) {
    const uint64_t first = at;
    while (at + kWord <= end && finder.is_unwritten(at)) at += kWord;
    if (at - first >= kWord * sanitize::PoisonFinder::kWordsForCertainty) found->forget(first, at - first);
  }
  return found;
}

/// Gives the bits that one call moves their new history.
class Mover {
 public:
  /// `verb` is what the call does with them, such as "copied".
  Mover(const Piece& source, const TaintShadow& shadow, const char* verb, const char* role)
      : memory_(*source.memory), shadow_(shadow), verb_(verb), role_(role) {}

  TaintShadow::Stored moved(const TaintShadow::Stored* before) {
    std::shared_ptr<const History>& history = histories_[before != nullptr ? before->history : nullptr];
    if (history == nullptr) {
      History made = before != nullptr ? *before->history : first_history();
      made.last_move = host_event(CallSite::current(), role_);
      history = std::make_shared<const History>(std::move(made));
    }
    TaintShadow::Stored after = before != nullptr ? *before : TaintShadow::Stored();
    after.origin.read = history.get();
    after.history = history;
    return after;
  }

 private:
  History first_history() const {
    History history;
    history.cause = std::make_shared<const std::string>(
        fmt::format("{} ({} bytes), which was {} while uninitialized", memory_.label, memory_.region.size, verb_));
    history.allocation = shadow_.allocation;
    return history;
  }

  const machine::GlobalMemory::Allocation& memory_;
  const TaintShadow& shadow_;
  const char* verb_;
  const char* role_;
  std::map<std::shared_ptr<const History>, std::shared_ptr<const History>> histories_;
};

void report_byte(std::string_view what, CUdeviceptr address, const TaintShadow& shadow, uint64_t offset) {
  const std::string place = machine::describe_address(device_memory(), address);
  const TaintShadow::Stored* const stored = shadow.bits_at(offset) != 0 ? shadow.stored_at(offset) : nullptr;
  sanitize::Report::Side use = CallSite::current().side("use");
  if (stored != nullptr)
    return report_finding(stored->history->report(fmt::format("{} reads {}, which", what, place), std::move(use)));
  sanitize::Report report{sanitize::Kind::kUninitialized,
                          fmt::format("{} reads {}, which nothing has written", what, place),
                          {std::move(use)}};
  if (shadow.allocation) report.sides.push_back(shadow.allocation());
  report_finding(report);
}

void carry_piece(const Piece& to, const Piece& from) {
  const std::shared_ptr<const TaintShadow> source = taints_of(from);
  if (source->is_defined(from.offset, to.size)) return mark_written(to.address, to.size);
  const std::shared_ptr<TaintShadow> target = to.memory != nullptr ? to.shadow() : nullptr;
  if (target == nullptr || target->is_exposed) {
    const Allocation* const allocation = allocation_at(to.address);
    // Managed memory keeps the poison that is copied to it, and other processes' memory is not the host's.
    const bool is_for_host = target == nullptr || (allocation != nullptr && allocation->is_host_memory()) ||
                             (target->is_poisoned && !from.shadow()->is_poisoned);
    if (const auto missing = is_for_host ? sanitize::first_missing_byte(*source, from.offset, to.size) : std::nullopt)
      report_byte("a copy to the host", from.address - from.offset + *missing, *source, *missing);
    return mark_written(to.address, to.size);
  }
  Mover mover(from, *source, "copied", "copy");
  target->copy(to.offset, *source, from.offset, to.size,
               [&](const TaintShadow::Run& run) { return mover.moved(run.stored); });
  target->layout.merge(source->layout);
  if (to.memory->kind == machine::GlobalMemory::Kind::kReadOnly)
    the<CarriedTaints>().tainted_arrays[to.memory->region.base] = target;
}

}  // namespace

sanitize::GlobalTaints& carried_taints() { return the<CarriedTaints>(); }

void mark_written(CUdeviceptr address, size_t size) {
  for_each_piece(address, size, [](const Piece& piece) {
    if (is_sanitizing() || carried_taints().find(*piece.memory) != nullptr)
      return piece.shadow()->define(piece.offset, piece.size);
    device_memory().shadow_at(piece.address).mark_written(piece.address, piece.size);
  });
}

void carry_unwritten(CUdeviceptr to, CUdeviceptr from, size_t size) {
  if (!is_sanitizing()) return mark_written(to, size);
  for (uint64_t done = 0; done < size;) {
    const Piece source(from + done, size - done);
    const Piece target(to + done, source.size);
    source.memory != nullptr ? carry_piece(target, source) : mark_written(target.address, target.size);
    done += target.size;
  }
}

void note_pitch(CUdeviceptr address, size_t row_bytes, size_t pitch) {
  if (!is_sanitizing()) return;
  sanitize::StoreLayout& layout = Piece(address, 1).shadow()->layout;
  layout.row_bytes = row_bytes;
  layout.pitch = pitch;
}

void for_each_unwritten(CUdeviceptr address, size_t size, const std::function<void(uint64_t, uint64_t)>& visit) {
  for_each_piece(address, size, [&](const Piece& piece) {
    taints_of(piece)->for_each_run(piece.offset, piece.size, [&](const TaintShadow::Run& run) {
      visit(piece.memory->region.base + run.offset - address, run.size);
    });
  });
}

void inherit_unwritten(CUdeviceptr address, std::span<const bool> flags, CUdeviceptr source) {
  const Piece from(source, 1);
  std::optional<TaintShadow::Stored> stored;
  if (from.memory != nullptr) {
    const TaintShadow& shadow = *from.shadow();
    stored = Mover(from, shadow, "read", "operator")
                 .moved(shadow.bits_at(from.offset) != 0 ? shadow.stored_at(from.offset) : nullptr);
  }
  for_each_piece(address, flags.size(), [&](const Piece& piece) {
    TaintShadow& shadow = *piece.shadow();
    if (shadow.is_exposed) return;
    const std::span<const bool> own = flags.subspan(piece.address - address, piece.size);
    for (auto first = own.begin(); first != own.end();) {
      const auto end = std::find(first, own.end(), !*first);
      const uint64_t offset = piece.offset + static_cast<uint64_t>(first - own.begin());
      const auto size = static_cast<uint64_t>(end - first);
      *first ? shadow.fill({offset, size, 0xFF, stored ? &*stored : nullptr}) : shadow.define(offset, size);
      first = end;
    }
  });
}

void report_unread_results() try {
  for (const machine::GlobalMemory::Allocation* allocation : device_memory().list()) {
    const TaintShadow* const shadow = carried_taints().find(*allocation);
    if (shadow == nullptr || !shadow->has_unread_result) continue;
    std::set<const History*> seen;
    shadow->for_each_run(0, shadow->size(), [&](const TaintShadow::Run& run) {
      if (run.stored == nullptr || run.stored->origin.is_only_copied) return;
      if (!seen.insert(run.stored->history.get()).second) return;
      History history = *run.stored->history;
      sanitize::Report::Side store = std::exchange(history.last_move, {})();
      const std::string place = machine::describe_address(device_memory(), allocation->region.base + run.offset);
      report_finding(history.report("the final result at " + place, std::move(store)));
    });
  }
} catch (...) {
  result_of_exception();
}

void report_unwritten(std::string_view what, CUdeviceptr address) {
  for_each_piece(address, 1, [&](const Piece& piece) { report_byte(what, address, *piece.shadow(), piece.offset); });
}

}  // namespace ptxrun::dropin
