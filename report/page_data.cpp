#include "report/page_data.h"

#include <fmt/format.h>
#include <lz4hc.h>

#include <bit>

#include "report/frame.h"
#include "support/errors.h"

namespace ptxrun::report {
namespace {

/// The length of the character of UTF-8 with which the text starts, or 0 if it starts with none.
size_t utf8_length(std::string_view text) {
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(text[index]); };
  const auto length = static_cast<size_t>(std::countl_one(byte(0)));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = byte(0) & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = code << 6 | (byte(i) & 0x3FU);
  }
  const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= least && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

/// A byte that is no part of UTF-8 is read as Latin-1, in which older source files were saved.
std::string as_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const auto byte = static_cast<uint8_t>(text.front());
    if (length != 0) {
      valid += text.substr(0, length);
    } else {
      valid += {static_cast<char>(0xC0 | byte >> 6), static_cast<char>(byte & 0xBF)};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

void mend_strings(Json& json) {
  if (json.is_structured()) {
    for (Json& member : json) mend_strings(member);
  } else if (auto* const text = json.get_ptr<std::string*>()) {
    if (std::ranges::any_of(*text, [](unsigned char byte) { return byte >= 0x80; })) *text = as_utf8(*text);
  }
}

std::string compressed(std::string_view text) {
  constexpr int kLevel = 6;
  if (text.size() > LZ4_MAX_INPUT_SIZE) throw BadInput("a kernel or a source file is too large for the report");
  const auto size = static_cast<int>(text.size());
  std::string packed(static_cast<size_t>(LZ4_compressBound(size)), '\0');
  const char* const source = text.data();
  packed.resize(
      static_cast<size_t>(LZ4_compress_HC(source, packed.data(), size, static_cast<int>(packed.size()), kLevel)));
  return packed;
}

/// It has no padding, which browsers do without.
std::string base64_of(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  uint32_t bits = 0;
  uint32_t pending = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
    for (pending += 8; pending >= 6; pending -= 6) text += kDigits[bits >> (pending - 6) & 63];
  }
  if (pending > 0) text += kDigits[bits << (6 - pending) & 63];
  return text;
}

}  // namespace

Json differences_of(const std::vector<uint64_t>& numbers) {
  Json differences = Json::array();
  uint64_t previous = 0;
  for (const uint64_t number : numbers)
    differences.push_back(static_cast<int64_t>(number - std::exchange(previous, number)));
  return differences;
}

size_t PageData::add_block(Json content) {
  mend_strings(content);
  const std::string text = content.dump();
  blocks_ += fmt::format("<script type=\"text/plain\" id=\"block-{}\" data-size=\"{}\">{}</script>\n", block_count_,
                         text.size(), base64_of(compressed(text)));
  return block_count_++;
}

std::string PageData::page_with(Json index) const {
  mend_strings(index);
  std::string escaped;
  for (const char each : index.dump())
    escaped += each == '<' ? std::string_view("\\u003c") : std::string_view(&each, 1);
  const std::string_view frame = page_frame();
  const size_t end = frame.rfind("</body>");
  return fmt::format("{}<script type=\"application/json\" id=\"index\">{}</script>\n{}{}", frame.substr(0, end),
                     escaped, blocks_, frame.substr(end));
}

}  // namespace ptxrun::report
