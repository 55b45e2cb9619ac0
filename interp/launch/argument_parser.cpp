#include "interp/launch/argument_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "interp/launch/addresses.h"
#include "interp/launch/array_files.h"
#include "interp/launch/tensor_map_argument.h"
#include "interp/launch/texture_argument.h"
#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

using isa::Type;

constexpr size_t kMaxStructureDepth = 32;

Bytes listed_values(Type type, std::string_view list) {
  Bytes data;
  for (const std::string_view text : split(list, ','))
    append_bits(data, parse_value(type, trim(text)), isa::bytes_of(type));
  return data;
}

/// `@FILE`, `raw@FILE` or a list.
Array given_values(std::string_view contents, const std::filesystem::path& folder, ArrayRequest request) {
  if (contents.starts_with(kRawFile)) return read_raw_array(folder / contents.substr(kRawFile.size()), request);
  if (!contents.starts_with('@')) return {listed_values(request.type, contents)};
  const auto [file, member] = split_member(contents.substr(1));
  request.member = member;
  return read_array(folder / file, request);
}

/// Splits at the commas that begin a new member; the others separate one member's values.
std::vector<std::string_view> members_of(std::string_view text) {
  std::vector<std::string_view> members;
  ptrdiff_t depth = 0;
  for (const std::string_view piece : split(text, ',')) {
    if (members.empty() || (depth == 0 && piece.find_first_of(":[{(&") != std::string_view::npos)) {
      members.push_back(piece);
    } else {
      members.back() = {members.back().begin(), piece.end()};
    }
    depth += std::ranges::count(piece, '{') - std::ranges::count(piece, '}');
    depth += std::ranges::count(piece, '(') - std::ranges::count(piece, ')');
  }
  return members;
}

}  // namespace

std::pair<std::string_view, int64_t> split_offset(std::string_view text) {
  const size_t sign = text.find_last_of("+-");
  const std::string_view digits = sign == std::string_view::npos ? "" : trim(text.substr(sign + 1));
  if (digits.empty() || digits.front() < '0' || digits.front() > '9') return {trim(text), 0};
  const auto distance = static_cast<uint64_t>(parse_value(Type::kU64, digits));
  if (distance > kFarthestAddend) throw BadInput("an offset must be below 2^39");
  return {trim(text.substr(0, sign)), static_cast<int64_t>(distance) * (text[sign] == '-' ? -1 : 1)};
}

ArgumentParser::ArgumentParser(Launch& launch, ArgumentContext context)
    : launch_(launch), context_(std::move(context)) {
  for (size_t i = 0; i < launch.buffers.size(); ++i) numbers_.emplace(launch.buffers[i].name, i);
}

void ArgumentParser::add_argument(std::string_view text) try {
  const size_t bindings = launch_.bindings.size();
  Argument argument = parse(text, fmt::format("arg{}", launch_.arguments.size()), 0).value;
  if (launch_.bindings.size() == bindings) launch_.arguments.push_back(std::move(argument));
} catch (const BadInput& error) {
  throw BadInput(fmt::format("argument '{}': {}", text.substr(0, 200), error.what()));
}

Buffer& ArgumentParser::add_buffer(std::string_view text) try {
  const auto [name, rest] = split_once(text, '=');
  if (trim(name).empty() || rest.find('[') >= rest.find_first_of(":{(") || text.find_first_of(":[{(") < name.size())
    throw BadInput("expected NAME=TYPE[COUNT], as in x=f32[64]:random");
  return launch_.buffers[buffer_of(text, "", 0)];
} catch (const BadInput& error) {
  throw BadInput(fmt::format("buffer '{}': {}", text.substr(0, 200), error.what()));
}

Argument ArgumentParser::value_of(std::string_view text, std::string name) {
  return parse(text, std::move(name), 1).value;
}

size_t ArgumentParser::buffer_named(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found != numbers_.end() ? found->second : ptxrun::buffer_named(launch_, name);
}

ArgumentParser::Member ArgumentParser::parse(std::string_view text, std::string name, size_t depth) {
  text = trim(text);
  const size_t equals = text.find_first_of("=:[{(");
  const bool is_named = equals != std::string_view::npos && text[equals] == '=';
  if (is_named) {
    name = trim(text.substr(0, equals));
    text = trim(text.substr(equals + 1));
  }
  if (text.starts_with('&')) return pointer(text.substr(1));
  if (text.starts_with('{')) return structure(text, name, depth);
  if (text.find('(') < text.find_first_of(":[")) return object(text, name, is_named, depth);
  const auto [head, contents] = split_once(text, ':');
  const auto [type_name, count] = split_once(head, '[');
  if (type_name.size() == text.size())
    throw BadInput("expected TYPE:VALUE, as in u32:5, or TYPE[COUNT], as in f32[64]");
  const Type type = parse_type(trim(type_name));
  if (type_name.size() < head.size()) return buffer(std::move(name), type, trim(count), trim(contents));
  if (contents.empty()) throw BadInput("expected a value after the colon");
  return {{listed_values(type, contents), {}, {}, type}, isa::bytes_of(type)};
}

ArgumentParser::Member ArgumentParser::pointer(std::string_view target) {
  const auto [name, addend] = split_offset(target);
  launch_.portable_addresses = true;
  return {{Bytes(sizeof(uint64_t)), {{0, buffer_named(name), addend}}}, sizeof(uint64_t)};
}

/// Lays the members out as C lays out a struct.
ArgumentParser::Member ArgumentParser::structure(std::string_view text, const std::string& name, size_t depth) {
  if (!text.ends_with('}')) throw BadInput("expected '}' at the end of the structure");
  if (depth == kMaxStructureDepth) throw BadInput("structures are nested too deeply");
  Member whole;
  Bytes& bytes = whole.value.bytes;
  size_t number = 0;
  for (const std::string_view member_text : members_of(text.substr(1, text.size() - 2))) {
    const Member member = parse(member_text, fmt::format("{}.{}", name, number++), depth + 1);
    bytes.resize(align_up(bytes.size(), member.alignment));
    for (const auto& [offset, buffer, addend] : member.value.pointers)
      whole.value.pointers.push_back({bytes.size() + offset, buffer, addend});
    for (const auto& [offset, object] : member.value.objects)
      whole.value.objects.push_back({bytes.size() + offset, object});
    bytes.insert(bytes.end(), member.value.bytes.begin(), member.value.bytes.end());
    whole.alignment = std::max(whole.alignment, member.alignment);
    whole.value.scalar_type = number == 1 ? member.value.scalar_type : std::nullopt;
  }
  bytes.resize(align_up(bytes.size(), whole.alignment));
  return whole;
}

/// `KIND(BUFFER, KEY=VALUE, ...)`
ArgumentParser::Member ArgumentParser::object(std::string_view text, const std::string& name, bool is_named,
                                              size_t depth) {
  const auto [kind, rest] = split_once(text, '(');
  if (!is_one_of(trim(kind), {"tensormap", "texture", "surface"}))
    throw BadInput(fmt::format("there is no '{}(...)'; try tensormap(...), texture(...) or surface(...)", kind));
  if (!rest.ends_with(')') || rest.size() == 1) throw BadInput("expected a buffer and its settings, then ')'");
  const std::vector<std::string_view> pieces = split(rest.substr(0, rest.size() - 1), ',');
  const auto first_setting =
      std::find_if(pieces.begin() + 1, pieces.end(), [](auto piece) { return contains(piece, "="); });
  const Settings settings({first_setting, pieces.end()});
  const size_t buffer = buffer_of({pieces.front().begin(), first_setting[-1].end()},
                                  is_named ? name : std::string(settings.text("bind").value_or(name)), depth);
  if (trim(kind) != "tensormap") {
    return handle(
        trim(kind) == "texture" ? texture_of(launch_, buffer, settings) : surface_of(launch_, buffer, settings),
        settings.text("bind"), depth);
  }

  const TensorMapArgument map = tensor_map_of(launch_, buffer, settings);
  if (map.by_address) return {{Bytes(sizeof(uint64_t)), {}, {{0, map}}}, sizeof(uint64_t)};
  return {{Bytes(isa::TensorMap::kBytes), {}, {{0, map}}}, isa::TensorMap::kAlignment};
}

/// A texture or surface that is bound to a variable takes no bytes of the arguments.
ArgumentParser::Member ArgumentParser::handle(const TextureArgument& texture, std::optional<std::string_view> variable,
                                              size_t depth) {
  Buffer& buffer = launch_.buffers[texture.buffer];
  if (texture.is_surface() && std::exchange(buffer.backs_surface, true))
    throw BadInput(fmt::format("buffer '{}' already belongs to a surface", buffer.name));
  if (!variable) return {{Bytes(sizeof(uint64_t)), {}, {{0, texture}}}, sizeof(uint64_t)};
  if (depth > 0) throw BadInput("a member of a structure or a buffer cannot have bind=");
  if (std::ranges::count(launch_.bindings, *variable, &Binding::name) > 0)
    throw BadInput(fmt::format("'{}' is bound twice", *variable));
  launch_.bindings.push_back({std::string(*variable), texture});
  return {};
}

/// The text describes a new buffer, or names an earlier one.
size_t ArgumentParser::buffer_of(std::string_view text, const std::string& name, size_t depth) {
  if (text.find_first_of(":[{(") == std::string_view::npos) return buffer_named(trim(text));
  if (text.find('[') >= text.find_first_of(":{(")) throw BadInput("expected a buffer, or the name of an earlier one");
  return parse(text, name, depth + 1).value.pointers.front().buffer;
}

ArgumentParser::Member ArgumentParser::buffer(std::string name, Type type, std::string_view bracketed,
                                              std::string_view contents) {
  const auto [inside, after] = split_once(bracketed, ']');
  if (!after.empty()) {
    throw BadInput(fmt::format(
        "unexpected '{}' after ']'; {}", after,
        trim(after).starts_with('[') ? "a buffer has one count, of all its elements" : "contents follow a colon"));
  }
  const auto count = parse_number<uint64_t>(trim(inside));
  if (!bracketed.ends_with(']') || (!count && bracketed != "]")) throw BadInput("expected a count in the brackets");
  if (count > kMaxBufferBytes / isa::bytes_of(type)) throw BadInput("a buffer cannot be larger than 80 GiB");
  if (launch_.buffers.size() == kMostBuffers) throw BadInput("a launch has at most 2^20 buffers");
  if (!numbers_.emplace(name, launch_.buffers.size()).second)
    throw BadInput(fmt::format("there is already a buffer named '{}'", name));

  Array array;
  if (is_one_of(contents, {"", "zeros", "undefined", "iota", "random"})) {
    if (!count) throw BadInput("only a list of values or a file can leave out the count");
    array.data = generated_values(type, *count, contents);
  } else {
    array = given_values(contents, context_.folder, {type, count, name});
    if (count && element_count(type, array.data) != *count) {
      throw BadInput(fmt::format("expected {} values, but there are {}", *count, element_count(type, array.data)));
    }
  }
  launch_.buffers.push_back(
      {.name = std::move(name), .type = type, .data = std::move(array.data), .shape = std::move(array.shape)});
  launch_.buffers.back().is_undefined = contents == "undefined";
  return {{Bytes(sizeof(uint64_t)), {{0, launch_.buffers.size() - 1}}}, sizeof(uint64_t)};
}

Bytes ArgumentParser::generated_values(Type type, uint64_t count, std::string_view pattern) const {
  const size_t size = isa::bytes_of(type);
  Bytes data(count * size);
  const bool is_random = pattern == "random";
  if (!is_random && pattern != "iota") return data;
  StableHash seed;
  seed.add(context_.seed);
  seed.add(launch_.buffers.size());
  StableRandom random(seed.value());
  for (uint64_t i = 0; i < count; ++i) {
    store_bits(std::span(data).subspan(i * size, size),
               is_random ? random_value(type, random) : counting_value(type, i));
  }
  return data;
}

}  // namespace ptxrun
