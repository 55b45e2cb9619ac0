#include "interp/sanitize/clock.h"

#include <algorithm>

#include "interp/machine/registers.h"

namespace ptxrun::sanitize {

/// A leaf, at height 0, or else a branch.
struct Clock::Node {
  uint32_t height = 0;
};

namespace {

using Node = Clock::Node;
using Tree = std::shared_ptr<const Node>;

constexpr uint32_t kBitsPerLevel = 3;
constexpr uint32_t kFanOut = 1 << kBitsPerLevel;
/// In place of a warp: the leaf whose lane 0 holds a time for every thread of the party.
constexpr uint32_t kEveryWarp = machine::kMaxWarps;

struct Leaf : Node {
  machine::WarpCells<Time> times{};
};

struct Branch : Node {
  std::array<Tree, kFanOut> children;
};

const Leaf& as_leaf(const Node& node) { return static_cast<const Leaf&>(node); }
const Branch& as_branch(const Node& node) { return static_cast<const Branch&>(node); }

uint64_t key_of(Party party, uint32_t warp) { return uint64_t{party} * 2 * kEveryWarp + warp; }
bool fits(uint64_t key, uint32_t height) { return key >> (height * kBitsPerLevel) == 0; }
size_t child_for(uint64_t key, uint32_t height) { return (key >> ((height - 1) * kBitsPerLevel)) % kFanOut; }

const Leaf* find(const Node* node, uint64_t key) {
  if (node == nullptr || !fits(key, node->height)) return nullptr;
  while (node != nullptr && node->height > 0) node = as_branch(*node).children[child_for(key, node->height)].get();
  return node != nullptr ? &as_leaf(*node) : nullptr;
}

/// Those of `lanes` that stand at `time` or before it.
Lanes not_past(const Leaf* leaf, Lanes lanes, Time time) {
  if (leaf == nullptr) return lanes;
  Lanes behind = 0;
  for (uint32_t lane = 0; lane < machine::kWarpSize; ++lane)
    behind |= leaf->times[lane] <= time ? machine::Registers::kLaneBits[lane] : 0;
  return lanes & behind;
}

/// A copy to change, of `height`. A lower tree becomes its first child.
std::shared_ptr<Branch> branch_from(const Tree& tree, uint32_t height) {
  if (tree != nullptr && tree->height == height) return std::make_shared<Branch>(as_branch(*tree));
  auto branch = std::make_shared<Branch>();
  branch->height = height;
  if (tree != nullptr) branch->children[0] = tree->height + 1 == height ? tree : branch_from(tree, height - 1);
  return branch;
}

Tree raised(const Tree& tree, uint32_t height, uint64_t key, Lanes lanes, Time time) {
  if (height == 0) {
    auto leaf = tree != nullptr ? std::make_shared<Leaf>(as_leaf(*tree)) : std::make_shared<Leaf>();
    for (const uint32_t lane : machine::SetBits(lanes)) leaf->times[lane] = time;
    return leaf;
  }
  auto branch = branch_from(tree, height);
  Tree& child = branch->children[child_for(key, height)];
  child = raised(child, height - 1, key, lanes, time);
  return branch;
}

/// One of the two, where that one already has it all.
Tree joined(const Tree& a, const Tree& b) {
  if (a == b || b == nullptr) return a;
  if (a == nullptr) return b;
  if (a->height < b->height) return joined(b, a);
  if (a->height > b->height) return joined(a, branch_from(b, a->height));
  if (a->height == 0) {
    Leaf leaf;
    std::ranges::transform(as_leaf(*a).times, as_leaf(*b).times, leaf.times.begin(),
                           [](Time x, Time y) { return std::max(x, y); });
    return leaf.times == as_leaf(*b).times ? b : leaf.times == as_leaf(*a).times ? a : std::make_shared<Leaf>(leaf);
  }
  Branch branch{{a->height}, {}};
  std::ranges::transform(as_branch(*a).children, as_branch(*b).children, branch.children.begin(), joined);
  return branch.children == as_branch(*b).children   ? b
         : branch.children == as_branch(*a).children ? a
                                                     : std::make_shared<Branch>(std::move(branch));
}

}  // namespace

Lanes Clock::unknown(Party party, uint32_t warp, Lanes lanes, Time time) const {
  if (not_past(find(root_.get(), key_of(party, kEveryWarp)), 1, time) == 0) return 0;
  return not_past(find(root_.get(), key_of(party, warp)), lanes, time);
}

void Clock::raise(Party party, uint32_t warp, Lanes lanes, Time time) {
  if (time == 0) return;
  const uint64_t key = key_of(party, warp);
  lanes = not_past(find(root_.get(), key), lanes, time - 1);
  if (lanes == 0) return;
  uint32_t height = root_ != nullptr ? root_->height : 0;
  while (!fits(key, height)) ++height;
  root_ = raised(root_, height, key, lanes, time);
}

void Clock::raise(Party party, Time time) { raise(party, kEveryWarp, 1, time); }

void Clock::join(const Clock& other) {
  if (root_ != other.root_) root_ = joined(root_, other.root_);
}

}  // namespace ptxrun::sanitize
