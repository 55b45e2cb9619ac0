// A table that could be read in two ways, such as one with decimal commas or an index column, is refused.
#include "interp/launch/table_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/numeric_text.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

constexpr std::string_view kDigits = "0123456789";
/// As a separator, any run of spaces and tabs.
constexpr char kBlanks = ' ';

using Fields = std::vector<std::string_view>;

std::string_view without_comment(std::string_view line) {
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  if (trim(line).starts_with('%') || trim(line).starts_with("//") || line.starts_with("sep=")) return {};
  // A spreadsheet's errors, such as #N/A and #DIV/0!, are values that are missing.
  for (const std::string_view error :
       {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#INF", "#IND", "#QNAN"}) {
    if (contains(line, error)) return line;
  }
  return split_once(line, '#').first;
}

/// The last row decides, since it cannot be a header.
char separator_of(std::span<const std::string_view> lines, ArrayFormat format) {
  const auto has = [&](char mark) {
    const auto is_row = [](std::string_view line) { return !trim(without_comment(line)).empty(); };
    const auto last = std::find_if(lines.rbegin(), lines.rend(), is_row);
    return last != lines.rend() && contains(without_comment(*last), {&mark, 1});
  };
  if (has(';')) return ';';
  if (format == ArrayFormat::kTsv && (has('\t') || has(','))) return '\t';
  if (has(',')) return ',';
  if (format == ArrayFormat::kCsv && has('\t')) return '\t';
  const auto has_comma = [](std::string_view line) {
    const auto [first, rest] = split_once(without_comment(line), ',');
    return !rest.empty() && is_numeric(trim(first));
  };
  return format != ArrayFormat::kTsv && std::ranges::any_of(lines, has_comma) ? ',' : kBlanks;
}

/// The fields keep their quotes, and empty ones at the end are dropped.
Fields fields_of(std::string_view line, char separator) {
  Fields fields;
  bool is_quoted = false;
  for (size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      is_quoted ^= line[at] == '"';
      if (is_quoted || (line[at] != separator && (separator != kBlanks || line[at] != '\t'))) continue;
    }
    const std::string_view field = trim(line.substr(start, at - start));
    if (separator != kBlanks || !field.empty()) fields.push_back(field);
    start = at + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

std::string_view unquoted(std::string_view field) {
  const bool has_quotes = field.size() > 1 && field.front() == field.back() && (field[0] == '"' || field[0] == '\'');
  return has_quotes ? trim(field.substr(1, field.size() - 2)) : field;
}

/// Whether a field can only be a column's name, and not a number that is mistyped or missing.
bool is_column_name(std::string_view field) {
  field = unquoted(field);
  const auto is_letter = [](unsigned char each) { return std::isalpha(each) != 0; };
  const auto letter = static_cast<size_t>(std::ranges::find_if(field, is_letter) - field.begin());
  // In UTF-8 these bytes begin the letters of other scripts, and not symbols such as a dash or full-width digits.
  const auto lead = static_cast<unsigned char>(field.empty() ? '\0' : field.front());
  const bool has_word = letter < field.size() || (lead >= 0xC3 && lead != 0xE2 && lead < 0xEE);
  return has_word && field.find_first_of(kDigits) >= letter && !field.starts_with('#') && !is_numeric(field) &&
         !is_one_of(field, {"NA", "N/A", "n/a", "<NA>", "null", "NULL", "None", "True", "False", "TRUE", "FALSE",
                            "true", "false"});
}

/// Whether a comma before this may stand inside one number, as in 1,000 and 2,05.
bool continues_number(std::string_view field) {
  return field.size() > 1 && field[0] == '0' && contains(kDigits, field.substr(1, 1));
}

class TableReader {
 public:
  TableReader(ArrayFormat format, char separator, const ArrayRequest& request)
      : format_(format), separator_(separator), request_(request) {}

  void add(std::string_view line) {
    const Fields fields = fields_of(line, separator_);
    if (fields.empty()) {
      follows_empty_row_ |= rows_ > 0 && separator_ != kBlanks && contains(line, {&separator_, 1});
      return;
    }
    if (rows_ == 0 && is_header(fields)) {
      header_ = fields;
      return;
    }
    if (follows_empty_row_)
      throw BadInput("a row before this one has only empty fields; write nan for a missing value");
    if (rows_++ == 0) begin_with(fields);
    if (fields.size() != columns_) {
      is_ragged_ = true;
      // With a count, values in plain text may wrap anyhow.
      if (format_ != ArrayFormat::kPlainText || !request_.count) {
        throw BadInput(
            fmt::format("this row has {} values and the first has {}{}", fields.size(), columns_,
                        format_ == ArrayFormat::kPlainText ? "; if none is missing, give the buffer's count" : ""));
      }
    }
    for (size_t i = 0; i < fields.size(); ++i) add_value(fields[i], i);
  }

  Array finish() && {
    if (rows_ == 0) throw BadInput("it holds no numbers");
    const uint64_t count = element_count(request_.type, data_);
    if (rows_ > 1 && may_begin_with_column_numbers_ && request_.count != count) {
      throw BadInput(
          "its first row counts up from 0 and all below are floats, so it may be a header of column numbers, as "
          "pandas writes without header=False; if it is data, write 0.0 for its 0");
    }
    if (is_ragged_ || rows_ == 1 || columns_ == 1) return {std::move(data_), ArrayShape{{count}, rows_ == 1}};
    return {std::move(data_), ArrayShape{{rows_, columns_}}};
  }

 private:
  static bool is_header(const Fields& fields) {
    if (fields.size() > 1 && unquoted(fields[0]).empty() && (unquoted(fields[1]) == "0" || is_column_name(fields[1]))) {
      throw BadInput(
          "the first column has no name, so it may number the rows; save the table without its index, as "
          "index=False does in pandas");
    }
    return std::ranges::all_of(fields, [](std::string_view field) { return field.empty() || is_column_name(field); });
  }

  void begin_with(const Fields& row) {
    columns_ = row.size();
    const bool lacks_name = header_.size() + 1 == columns_ && (separator_ != kBlanks || row[0].starts_with('"'));
    const bool has_split_numbers = separator_ == ',' && 2 * header_.size() == columns_;
    if (!header_.empty() && (lacks_name || has_split_numbers)) {
      throw BadInput(
          fmt::format("this row has {} values under a header of {}, so it may have a row's name or decimal commas",
                      columns_, header_.size()));
    }
    if (separator_ != kBlanks && header_.size() > columns_)
      throw BadInput(fmt::format("this row has {} values under a header of {}", columns_, header_.size()));
    may_begin_with_column_numbers_ = header_.empty() && format_ != ArrayFormat::kPlainText;
    for (size_t i = 0; i < row.size(); ++i) may_begin_with_column_numbers_ &= row[i] == fmt::to_string(i);
  }

  void add_value(std::string_view field, size_t column) {
    const std::string_view text = unquoted(field);
    if (text.empty()) throw BadInput(fmt::format("field {} is empty", column + 1));
    const bool is_split = separator_ == ',' && column > 0 && field.data()[-1] == ',' &&
                          (continues_number(field) || field.find_first_of(" \t") != std::string_view::npos);
    if (is_split || contains(text, ",")) {
      throw BadInput(
          fmt::format("the comma {} '{}' may be a decimal comma or separate thousands; write numbers like 1234.5",
                      is_split ? "before" : "in", text.substr(0, 80)));
    }
    if (rows_ > 1 && text.find_first_of(".en") == std::string_view::npos) may_begin_with_column_numbers_ = false;
    append_bits(data_, parse_numeric(request_.type, text), isa::bytes_of(request_.type));
  }

  ArrayFormat format_;
  char separator_;
  const ArrayRequest& request_;
  Fields header_;
  Bytes data_;
  uint64_t rows_ = 0;
  uint64_t columns_ = 0;
  bool is_ragged_ = false;
  bool follows_empty_row_ = false;
  bool may_begin_with_column_numbers_ = false;
};

}  // namespace

Array decode_table(std::string text, ArrayFormat format, const ArrayRequest& request) {
  use_line_feeds(text);
  const std::vector<std::string_view> lines = split(text, '\n');
  TableReader reader(format, separator_of(lines, format), request);
  for (size_t i = 0; i < lines.size(); ++i) {
    try {
      reader.add(without_comment(lines[i]));
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("line {}: {}", i + 1, error.what()));
    }
  }
  return std::move(reader).finish();
}

void write_table(OutputFile& file, ArrayFormat format, const ArrayView& array) {
  constexpr size_t kChunkBytes = size_t{1} << 16;
  const char separator = format == ArrayFormat::kCsv ? ',' : format == ArrayFormat::kTsv ? '\t' : ' ';
  const uint64_t columns = array.shape.extents.size() > 1 || array.shape.is_row ? array.shape.extents.back() : 1;
  std::string text;
  for (size_t i = 0; i < element_count(array.type, array.data); ++i) {
    text += format_numeric(array.type, element_of(array.type, array.data, i));
    text += (i + 1) % columns == 0 ? '\n' : separator;
    if (text.size() >= kChunkBytes) file.write(std::exchange(text, {}));
  }
  file.write(text);
}

}  // namespace ptxrun
