#include "debug/dap/views.h"

#include <fmt/format.h>

#include "debug/inspect/expression.h"
#include "debug/inspect/listings.h"
#include "debug/inspect/memory.h"
#include "debug/inspect/thread_groups.h"
#include "interp/launch/values.h"

namespace ptxrun::debug::dap {
namespace {

constexpr size_t kMaxOtherBlocks = 32;
constexpr uint64_t kMaxBytesRead = 1 << 24;

Format format_in(const Json& arguments) {
  return {member<bool>(member<Json>(arguments, "format"), "hex") ? 'x' : '\0'};
}

/// Every lane of the view's warp, and one thread of each other warp; none that has exited.
std::vector<uint32_t> representatives(const ThreadView& view) {
  std::vector<uint32_t> threads;
  if (view.block == nullptr) return threads;
  view.block->alive().for_each([&](uint32_t thread) {
    const uint32_t warp = thread / kWarpSize;
    if (warp == view.warp() || threads.empty() || threads.back() / kWarpSize != warp) threads.push_back(thread);
  });
  return threads;
}

/// The rows of the Warp scope.
std::vector<Variable> lanes_by_position(const ThreadView& view, const Places& places) {
  std::vector<Variable> variables;
  if (view.block == nullptr) return variables;
  for (const ThreadGroup& group : groups_of(*view.block)) {
    if (group.threads[view.warp()] == 0) continue;
    const std::string lines =
        group.position.activation != nullptr ? places.lines_of(places.frame_for(group.position)) + ", " : "";
    variables.push_back(
        {"lanes " + machine::format_lanes(group.threads[view.warp()]), "", lines + describe_state(group)});
  }
  return variables;
}

std::string base64(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(bytes.size() - at, 3);
    const uint32_t bits = __builtin_bswap32(static_cast<uint32_t>(load_bits(bytes.subspan(at, count))));
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[bits >> (26 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace

int64_t id_of(ThreadId thread, const Shape& shape) {
  return static_cast<int64_t>(thread.block * shape.threads.volume() + thread.thread + 1);
}

ThreadId thread_with(int64_t id, const Shape& shape) {
  const auto index = static_cast<uint64_t>(id) - 1;
  const ThreadId thread{index / shape.threads.volume(), static_cast<uint32_t>(index % shape.threads.volume())};
  if (id < 1 || thread.block >= shape.blocks.volume()) throw BadInput(fmt::format("there is no thread {}", id));
  return thread;
}

void choose(Session& session, Focus focus) {
  if (std::ranges::count(session.resident_blocks(), focus.thread.block) != 0) {
    session.select(focus);
  } else if (focus.thread != session.focus().thread) {
    throw BadInput(fmt::format("{} is not running", session.shape().name_of(focus.thread)));
  }
}

Json source_of(std::string_view file, const Console& console) {
  const std::optional<std::filesystem::path> path = console.listing.path_of(file);
  if (!path) return {};
  return {{"name", path->filename()}, {"path", std::filesystem::absolute(*path).lexically_normal()}};
}

int64_t Views::number(Reference reference) {
  references_[++last_number_] = std::move(reference);
  return last_number_;
}

const Views::Reference& Views::reference(int64_t number) const {
  const auto found = references_.find(number);
  if (found == references_.end())
    throw BadInput(fmt::format("no frame or variable has the number {} at this stop", number));
  return found->second;
}

Focus Views::focus_in(const Json& arguments) const {
  const auto frame = member<int64_t>(arguments, "frameId");
  return frame != 0 ? reference(frame).focus : session_.focus();
}

Json Views::threads(const Json& /*arguments*/) {
  const auto list = [](const ThreadView& view) { return representatives(view); };
  const ThreadId own = session_.focus().thread;
  std::map<int64_t, ThreadId> shown;
  const auto add = [&](ThreadId thread) { shown[id_of(thread, session_.shape())] = thread; };
  add(own);
  for (const uint32_t thread : session_.ask({own}, list)) add({own.block, thread});
  std::vector<uint64_t> blocks = session_.resident_blocks();
  std::erase(blocks, own.block);
  for (const uint64_t block : std::span(blocks).first(std::min(blocks.size(), kMaxOtherBlocks))) {
    if (const auto threads = session_.ask({{block, 0}}, list); !threads.empty()) add({block, threads.front()});
  }
  Json threads = Json::array();
  for (const auto& [id, thread] : shown) {
    threads.push_back({{"id", id},
                       {"name", fmt::format("{}: warp {}, lane {}", session_.shape().name_of(thread),
                                            thread.thread / kWarpSize, thread.thread % kWarpSize)}});
  }
  return {{"threads", threads}};
}

Json Views::stack_trace(const Json& arguments) {
  const ThreadId thread = thread_with(arguments.at("threadId"), session_.shape());
  std::vector<StackFrame> stack = session_.stack_of(thread);
  // Something must stand for a kernel that has finished, or the editor would not ask for its buffers.
  const bool has_exited = stack.empty();
  if (has_exited) stack.push_back({{thread}, own_frame({session_.shape().kernel, nullptr})});
  const Places& places = session_.places();
  const Focus chosen = session_.focus_on(thread);
  const auto first = member<uint32_t>(arguments, "startFrame");
  const auto levels = member<uint32_t>(arguments, "levels");
  Json frames = Json::array();
  for (uint32_t i = first; i < stack.size() && (levels == 0 || i - first < levels); ++i) {
    const auto& [focus, frame] = stack[i];
    Line line = places.line_of(frame);
    if (source_of(line.file, console_).is_null()) line = ptx_line(frame);
    std::optional<Line> other;
    if (line == ptx_line(frame)) {
      other = places.shown_source(frame);
    } else if (!places.shows_source()) {
      other = ptx_line(frame);
    }
    std::string name = places.function_of(frame);
    if (has_exited) {
      name += " (not running)";
    } else if (other) {
      const std::filesystem::path path = console_.listing.path_of(other->file).value_or(other->file);
      name += fmt::format(" ({}:{})", path.filename().string(), other->number);
    }
    frames.push_back({{"id", number({focus})},
                      {"name", name},
                      {"line", line.number - 1 + numbering_.first_line},
                      {"column", numbering_.first_column}});
    Json source = source_of(line.file, console_);
    // An editor opens the first frame that is not played down.
    if (std::pair(focus.frame, focus.inlined) < std::pair(chosen.frame, chosen.inlined)) {
      frames.back()["presentationHint"] = "subtle";
      if (!source.is_null()) source["presentationHint"] = "deemphasize";
    }
    if (!source.is_null()) frames.back()["source"] = source;
  }
  return {{"stackFrames", frames}, {"totalFrames", stack.size()}};
}

Json Views::scopes(const Json& arguments) {
  const Focus focus = reference(arguments.at("frameId")).focus;
  const auto scope = [&](const char* name, Children children, const char* hint) {
    return Json{{"name", name},
                {"variablesReference", number({focus, children})},
                {"presentationHint", hint},
                {"expensive", false}};
  };
  const bool is_in_source = session_.ask(focus, [](const ThreadView& view) { return has_source_frame(view); });
  Json scopes = is_in_source ? Json{scope("Locals", Children::kSourceLocals, "locals"),
                                    scope("Arguments", Children::kSourceArguments, "arguments"),
                                    scope("Buffers and globals", Children::kGlobals, "globals"),
                                    scope("Registers", Children::kRegisters, "registers")}
                             : Json{scope("Registers", Children::kRegisters, "registers"),
                                    scope("Parameters", Children::kParameters, "arguments"),
                                    scope("Local and shared", Children::kVariables, "locals"),
                                    scope("Buffers and globals", Children::kGlobals, "globals")};
  scopes.push_back(scope("Special registers", Children::kSpecialRegisters, "registers"));
  scopes.push_back(scope("Warp", Children::kDivergence, "warp"));
  const auto has_tensor_memory = [](const ThreadView& view) {
    return view.block != nullptr && view.block->tensor_memory.is_in_use();
  };
  if (session_.ask(focus, has_tensor_memory))
    scopes.push_back(scope("Tensor memory", Children::kTensorMemory, "locals"));
  return {{"scopes", scopes}};
}

std::vector<Variable> Views::children(const Reference& parent, Page page, const Format& how) const {
  if (parent.children == Children::kNone) throw BadInput("that is a frame, whose variables are in its scopes");
  if (parent.children == Children::kDivergence)
    return session_.ask(parent.focus, [](const auto&... all) { return lanes_by_position(all...); }, session_.places());
  return session_.ask(
      parent.focus, [](const auto&... all) { return children_of(all...); }, parent.children, parent.expression, page,
      how);
}

Json Views::variables(const Json& arguments) {
  const Reference& parent = reference(arguments.at("variablesReference"));
  const Page page{member<uint64_t>(arguments, "start"), member<uint64_t>(arguments, "count")};
  const auto filter = member<std::string>(arguments, "filter");
  Json variables = Json::array();
  for (const Variable& variable : children(parent, page, format_in(arguments))) {
    if (filter == (variable.name.starts_with('[') ? "named" : "indexed")) continue;
    variables.push_back(to_json(parent.focus, variable, "value"));
    variables.back()["name"] = variable.name;
    if (!variable.expression.empty()) variables.back()["evaluateName"] = variable.expression;
  }
  return {{"variables", variables}};
}

Json Views::to_json(Focus focus, const Variable& variable, const char* value_key) {
  const bool has_children = variable.children != Children::kNone;
  Json json = {{value_key, variable.value},
               {"variablesReference", has_children ? number({focus, variable.children, variable.expression}) : 0}};
  if (!variable.type.empty()) json["type"] = variable.type;
  if (variable.length != 0) json["indexedVariables"] = std::min<uint64_t>(variable.length, INT32_MAX);
  // Each block has its shared memory at the same addresses, and each thread its stack.
  if (variable.address)
    json["memoryReference"] = fmt::format("{:#x}@{}", *variable.address, id_of(focus.thread, session_.shape()));
  return json;
}

Variable Views::value_of(Focus focus, const std::string& text, const Format& how) const {
  return session_.ask(focus, [](const auto&... all) { return dap::evaluate(all...); }, text, how);
}

Json Views::evaluate(const Json& arguments) {
  const Focus focus = focus_in(arguments);
  return to_json(focus, value_of(focus, arguments.at("expression"), format_in(arguments)), "result");
}

std::pair<Focus, std::string> Views::child_in(const Json& arguments) const {
  const Reference& parent = reference(arguments.at("variablesReference"));
  const std::string name = arguments.at("name");
  const auto index = name.starts_with('[') ? parse_number<uint64_t>(name.substr(1, name.size() - 2)) : std::nullopt;
  for (const Variable& child : children(parent, index ? Page{*index, 1} : Page(), {})) {
    if (child.name == name && !child.expression.empty()) return {parent.focus, child.expression};
  }
  throw BadInput(fmt::format("'{}' is not a register or memory here", name));
}

Json Views::assign(Focus focus, const std::string& target, const Json& arguments) {
  session_.assign(focus, fmt::format("{} = {}", target, arguments.at("value").get<std::string>()));
  return to_json(focus, value_of(focus, target, format_in(arguments)), "value");
}

Json Views::set_variable(const Json& arguments) {
  const auto [focus, target] = child_in(arguments);
  return assign(focus, target, arguments);
}

Json Views::set_expression(const Json& arguments) {
  return assign(focus_in(arguments), arguments.at("expression"), arguments);
}

Json Views::read_memory(const Json& arguments) {
  const std::string reference = arguments.at("memoryReference");
  const auto [start, owner] = split_once(reference, '@');
  const uint64_t address = static_cast<uint64_t>(parse_value(Type::kU64, start)) + member<int64_t>(arguments, "offset");
  const uint64_t count = std::min(arguments.at("count").get<uint64_t>(), kMaxBytesRead);
  const Focus focus =
      owner.empty() ? session_.focus() : Focus{thread_with(parse_number<int64_t>(owner).value_or(0), session_.shape())};
  const auto read = [](const ThreadView& view, uint64_t from, uint64_t most) {
    const std::optional<Located> rest = locate_rest(view, {Space::kGeneric, from, 0, view.thread});
    const std::span bytes = rest ? rest->bytes.first(std::min(rest->bytes.size(), most)) : std::span<std::byte>();
    return Bytes(bytes.begin(), bytes.end());
  };
  const Bytes bytes = session_.ask(focus, read, address, count);
  return {
      {"address", fmt::format("{:#x}", address)}, {"data", base64(bytes)}, {"unreadableBytes", count - bytes.size()}};
}

Json Views::data_breakpoint_info(const Json& arguments) try {
  const auto [focus, expression] = member<int64_t>(arguments, "variablesReference") != 0
                                       ? child_in(arguments)
                                       : std::pair(focus_in(arguments), arguments.at("name").get<std::string>());
  const auto is_in_memory = [](const ThreadView& view, const std::string& text) {
    const std::vector<Lvalue> lvalues = Expression(text).lvalues_read(view);
    if (lvalues.empty() && Expression(text).uses_source(view)) return false;
    if (lvalues.empty()) throw BadInput(fmt::format("'{}' depends on no register and no memory", text));
    return std::holds_alternative<MemoryRange>(lvalues.back());
  };
  const bool is_memory = session_.ask(focus, is_in_memory, expression);
  return {{"dataId",
           fmt::format("{} {}.{} {}", id_of(focus.thread, session_.shape()), focus.frame, focus.inlined, expression)},
          {"description", expression.substr(expression.starts_with("::") ? 2 : 0)},
          {"accessTypes", is_memory ? Json{"write", "read", "readWrite"} : Json{"write"}}};
} catch (const BadInput& error) {
  return {{"dataId", nullptr}, {"description", error.what()}};
}

std::pair<Focus, std::string> Views::watched_by(const std::string& data_id, const Shape& shape) {
  const auto [thread, rest] = split_once(data_id, ' ');
  const auto [frame, expression] = split_once(rest, ' ');
  const auto [call, inlined] = split_once(frame, '.');
  return {{thread_with(parse_number<int64_t>(thread).value_or(0), shape), parse_number<uint32_t>(call).value_or(0),
           parse_number<uint32_t>(inlined).value_or(0)},
          std::string(expression)};
}

}  // namespace ptxrun::debug::dap
