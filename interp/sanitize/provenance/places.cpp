#include "interp/sanitize/provenance/places.h"

namespace ptxrun::sanitize::provenance {
namespace {

/// How far the place is from its object.
uint64_t distance_of(const Place& place) {
  const auto offset = static_cast<uint64_t>(place.offset);
  return place.offset < 0 ? -offset : offset < place.object_size ? 0 : offset - place.object_size + 1;
}

}  // namespace

Places::Places(const Objects& objects, Block& block)
    : objects_(objects),
      block_(block),
      constants_(block.config.memory.region_near(block.config.kernel.constant_bank)),
      parameters_(block.config.memory.region_near(block.config.parameters)) {
  constants_.base = 0;
  parameters_.base = block.config.kernel.parameter_base;
}

machine::Region Places::region_of(const Object& object, Block& owner) const {
  if (object.is_shared()) return {owner.config.kernel.shared_begin, owner.shared.size(), owner.shared.data()};
  return object.home == Object::Home::kConstant ? constants_ : parameters_;
}

uint32_t Places::stack_pointer(uint32_t thread) const {
  const Activation& call = *block_.here().activation;
  return call.registers.read32(call.code->stack_pointer, thread);
}

bool Places::surely_holds(Origin origin, const WarpAccess& access, Lanes lanes) const {
  const Object& object = objects_[origin];
  const uint64_t size = size_of(object);
  if (size < access.size) return false;
  const uint64_t last = size - access.size;
  if (!object.is_local()) {
    const std::byte* const start = region_of(object, block_).at(object.address);
    const machine::AccessShape& shape = access.shape;
    if (shape.is_in_one_area() && distance_from(start, shape.begin) <= last && distance_from(start, shape.end) <= size)
      return true;
    for (const uint32_t lane : SetBits(lanes)) {
      if (distance_from(start, access.at[lane]) > last) return false;
    }
    return true;
  }
  const Activation* call = block_.here().activation;
  while (call != nullptr && call->code != object.code) call = call->caller;
  if (call == nullptr) return false;
  const uint32_t* const frames = call->registers.cells<uint32_t>(call->code->frame_pointer, access.warp);
  for (const uint32_t lane : SetBits(lanes)) {
    const std::byte* const frame = block_.local.at(access.warp * kWarpSize + lane, frames[lane]);
    if (distance_from(frame, access.at[lane]) - object.address > last) return false;
  }
  return true;
}

std::optional<Place> Places::place_in(Origin origin, uint32_t thread, const std::byte* at, bool in_any_call) const {
  const Object& object = objects_[origin];
  if (object.is_local()) {
    const std::optional<uint32_t> address = block_.local.address_of(thread, at);
    return address ? place_on_stack(origin, thread, *address, in_any_call) : std::nullopt;
  }
  Block* const owner = block_.cluster.owner_of(at);
  const machine::Region region = region_of(object, owner != nullptr ? *owner : block_);
  const uint64_t offset = distance_from(region.host, at);
  if (offset >= region.size) return std::nullopt;
  return Place{origin, size_of(object), static_cast<int64_t>(region.base + offset - object.address)};
}

std::optional<Place> Places::place_on_stack(Origin origin, uint32_t thread, uint32_t address, bool in_any_call) const {
  const Object& object = objects_[origin];
  std::optional<Place> nearest;
  const auto consider = [&](uint64_t start, uint64_t size) {
    const Place place{origin, size, static_cast<int64_t>(address - start)};
    if (!nearest || distance_of(place) < distance_of(*nearest)) nearest = place;
  };
  if (object.home == Object::Home::kStackTop) consider(object.address, object.size);
  if (object.home == Object::Home::kAlloca && !allocas_.empty()) {
    for (const Alloca& each : allocas_[thread]) {
      if (each.origin == origin) consider(each.address, each.size);
    }
  }
  if (object.home != Object::Home::kFrame) return nearest;
  for (const Activation* call = block_.here().activation; call != nullptr; call = call->caller) {
    if (call->code == object.code)
      consider(call->registers.read32(call->code->frame_pointer, thread) + object.address, object.size);
    // The callers' copies lie further up.
    if (nearest && (!in_any_call || nearest->offset < 0 || nearest->holds(1))) break;
  }
  return nearest;
}

std::optional<Place> Places::place_of(uint32_t thread, const std::byte* at) const {
  std::optional<Place> innermost;
  for (size_t origin = kMixed + 1; origin < objects_.end(); ++origin) {
    const std::optional<Place> place = place_in(static_cast<Origin>(origin), thread, at);
    if (place && place->holds(1) && (!innermost || place->object_size <= innermost->object_size)) innermost = place;
  }
  return innermost;
}

void Places::begin_alloca(Origin origin, uint32_t thread, uint64_t size) {
  allocas_.resize(block_.config.threads.volume());
  std::vector<Alloca>& live = allocas_[thread];
  const uint32_t top = stack_pointer(thread);
  while (!live.empty() && (live.back().address < top || live.back().size == 0)) live.pop_back();
  live.push_back({origin, top, size});
}

}  // namespace ptxrun::sanitize::provenance
