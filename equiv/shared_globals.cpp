#include "equiv/shared_globals.h"

#include <fmt/format.h>

#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::equiv {

Item item_for(const Buffer& buffer, std::vector<std::string> aliases, const Request& request) {
  Item item{.name = buffer.name, .type = buffer.type, .aliases = std::move(aliases)};
  if (const Retyping* const retyping = request.retyping_of(item)) {
    item.type = retyping->type;
    if (retyping->count.value_or(buffer.data.size() / item.element_size()) * item.element_size() != buffer.data.size())
      throw BadInput(
          fmt::format("{} does not fit the {} bytes of {}", retyping->text(), buffer.data.size(), item.name));
  }
  item.type = element_type_in(item.type);
  item.count = buffer.data.size() / item.element_size();
  return item;
}

std::vector<SharedGlobal> add_shared_globals(Pair& pair, const BySide<std::vector<Buffer>>& globals,
                                             const CodeSurvey& survey, const Request& request) {
  std::vector<SharedGlobal> shared;
  for (const size_t side : kSides) {
    for (const Buffer& global : globals[side]) {
      if (!survey.globals.contains(global.name)) continue;
      const auto other = std::ranges::find(globals[1 - side], global.name, &Buffer::name);
      if (other != globals[1 - side].end() && other->data.size() == global.data.size()) {
        if (side == 1) continue;
        shared.push_back({{global, *other}});
        pair.outputs.push_back({item_for(global, {demangled(global.name)}, request)});
      } else if (std::ranges::count(global.data, std::byte{0}) == std::ssize(global.data)) {
        // One with an initializer is most likely a table or a string, which is not worth a note.
        pair.notes.push_back(fmt::format("{}'s global {} is not compared, since {} has none of that name and size",
                                         letter_of(side), global.name, letter_of(1 - side)));
      }
    }
  }
  return shared;
}

}  // namespace ptxrun::equiv
