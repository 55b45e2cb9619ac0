#include "interp/sanitize/races/vector_clock.h"

#include <atomic>
#include <utility>

namespace ptxrun::sanitize {

/// A leaf, at height 0, or else a branch.
struct VectorClock::Node {
  static uint64_t new_lineage() {
    static std::atomic<uint64_t> count;
    return count.fetch_add(1, std::memory_order_relaxed);
  }

  uint32_t height = 0;
  /// Times only grow, so of two nodes in one line of copies, the later generation is their join. The first copy of a
  /// node continues its line, and any other starts a new one.
  uint64_t lineage = new_lineage();
  uint64_t generation = 0;
  bool has_heir = false;
};

namespace {

using Node = VectorClock::Node;
using Tree = std::shared_ptr<Node>;

constexpr uint32_t kBitsPerLevel = 3;
constexpr uint32_t kFanOut = 1 << kBitsPerLevel;
/// A pseudo-warp, whose lane 0 holds a time for every thread of the agent.
constexpr uint32_t kEveryWarp = kMaxWarps;

struct Leaf : Node {
  WarpCells<Time> times{};
};

struct Branch : Node {
  std::array<Tree, kFanOut> children;
};

const Leaf& as_leaf(const Node& node) { return static_cast<const Leaf&>(node); }
const Branch& as_branch(const Node& node) { return static_cast<const Branch&>(node); }

uint64_t key_of(Agent agent, uint32_t warp) { return uint64_t{agent} * 2 * kEveryWarp + warp; }
bool fits(uint64_t key, uint32_t height) { return key >> (height * kBitsPerLevel) == 0; }
size_t child_for(uint64_t key, uint32_t height) { return (key >> ((height - 1) * kBitsPerLevel)) % kFanOut; }

const Leaf* find(const Node* node, uint64_t key) {
  if (node == nullptr || !fits(key, node->height)) return nullptr;
  while (node != nullptr && node->height > 0) node = as_branch(*node).children[child_for(key, node->height)].get();
  return node != nullptr ? &as_leaf(*node) : nullptr;
}

/// Those of `lanes` whose time is at most `time`.
Lanes not_past(const Leaf* leaf, Lanes lanes, Time time) {
  if (leaf == nullptr) return lanes;
  Lanes behind = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane)
    behind |= leaf->times[lane] <= time ? machine::Registers::kLaneBits[lane] : 0;
  return lanes & behind;
}

/// The node itself if nothing else shares it, and otherwise a copy that takes its place.
template <class Kind>
Kind& to_change(Tree& tree) {
  if (tree.use_count() > 1) {
    Node& original = *tree;
    tree = std::make_shared<Kind>(static_cast<const Kind&>(original));
    original.has_heir = true;
    ++tree->generation;
  }
  if (std::exchange(tree->has_heir, false)) tree->lineage = Node::new_lineage();
  return static_cast<Kind&>(*tree);
}

Tree empty_tree(uint32_t height) {
  return height == 0 ? Tree(std::make_shared<Leaf>()) : std::make_shared<Branch>(Branch{{height}, {}});
}

void grow(Tree& tree, uint32_t height) {
  if (tree == nullptr) tree = empty_tree(height);
  while (tree->height < height) tree = std::make_shared<Branch>(Branch{{tree->height + 1}, {tree}});
}

void join_into(Tree& into, const Tree& from);

void join_child(Tree& child, const Tree& from, uint32_t height) {
  join_into(child, from);
  grow(child, height);
}

/// Shares `from`'s nodes wherever the result equals them, so that later joins can compare pointers.
void join_into(Tree& into, const Tree& from) {
  if (into == nullptr) {
    into = from;
    return;
  }
  if (into->lineage == from->lineage) {
    if (into->generation < from->generation) into = from;
    return;
  }
  grow(into, from->height);
  if (into->height == 0) {
    const auto& ours = as_leaf(*into).times;
    const auto& theirs = as_leaf(*from).times;
    WarpCells<Time> both;
    std::ranges::transform(ours, theirs, both.begin(), [](Time x, Time y) { return std::max(x, y); });
    if (both == theirs) {
      into = from;
    } else if (both != ours) {
      to_change<Leaf>(into).times = both;
    }
    return;
  }
  const bool is_lower = from->height < into->height;
  const std::span theirs = is_lower ? std::span(&from, 1) : std::span<const Tree>(as_branch(*from).children);
  for (size_t i = 0; i < theirs.size(); ++i) {
    const Tree& ours = as_branch(*into).children[i];
    if (theirs[i] == nullptr || theirs[i] == ours) continue;
    if (into.use_count() == 1) {
      join_child(to_change<Branch>(into).children[i], theirs[i], into->height - 1);
      continue;
    }
    Tree child = ours;
    join_child(child, theirs[i], into->height - 1);
    if (child != ours) to_change<Branch>(into).children[i] = std::move(child);
  }
  if (!is_lower && as_branch(*into).children == as_branch(*from).children) into = from;
}

}  // namespace

Lanes VectorClock::unordered(Agent agent, uint32_t warp, Lanes lanes, Time time) const {
  const Leaf* const every = find(root_.get(), key_of(agent, kEveryWarp));
  if (every != nullptr && every->times[0] > time) return 0;
  return not_past(find(root_.get(), key_of(agent, warp)), lanes, time);
}

void VectorClock::raise(Agent agent, uint32_t warp, Lanes lanes, Time time) {
  if (time == 0) return;
  const uint64_t key = key_of(agent, warp);
  lanes = not_past(find(root_.get(), key), lanes, time - 1);
  if (lanes == 0) return;
  uint32_t height = root_ != nullptr ? root_->height : 0;
  while (!fits(key, height)) ++height;
  Tree* tree = &root_;
  for (; grow(*tree, height), height > 0; --height) tree = &to_change<Branch>(*tree).children[child_for(key, height)];
  Leaf& leaf = to_change<Leaf>(*tree);
  for (const uint32_t lane : SetBits(lanes)) leaf.times[lane] = time;
}

void VectorClock::raise(Agent agent, Time time) { raise(agent, kEveryWarp, 1, time); }

void VectorClock::join(const VectorClock& other) {
  if (other && root_ != other.root_) join_into(root_, other.root_);
}

}  // namespace ptxrun::sanitize
