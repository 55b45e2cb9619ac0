#include "grammar/outline.h"

#include <unordered_set>
#include <utility>

#include "grammar/lexer.h"
#include "support/text.h"

namespace ptxrun::syntax {
namespace {

bool is_name(std::string_view token) {
  return token[0] == '%' || (Lexer::is_in_word(token[0]) && (token[0] < '0' || token[0] > '9'));
}

class Outliner {
 public:
  Outliner(std::string_view text, Outline& outline)
      : lexer_(text), outline_(outline), end_(text.end()), token_(text.substr(0, 0)) {}

  void module() {
    while (advance()) {
      if (token_ == ".entry" || token_ == ".func") {
        function();
      } else if (token_ == ".section") {
        section();
      } else if (token_ == "<") {
        outline_.has_ranges_outside = true;
      } else if (names_function()) {
        outline_.named_outside.push_back(token_);
      }
    }
  }

 private:
  bool advance() {
    if (!std::exchange(is_token_unread_, false)) previous_ = std::exchange(token_, lexer_.next());
    return !token_.empty();
  }
  bool is_before_dot() const { return token_.end() != end_ && *token_.end() == '.'; }
  bool names_function() const { return is_name(token_) && known_.contains(token_); }

  void section() {
    while (advance() && token_ != "{") {
    }
    const auto* const start = token_.end();
    while (advance() && token_ != "}") {
    }
    outline_.sections.emplace_back(start, token_.begin());
  }

  void function() {
    const auto* const start = (is_one_of(previous_, {".visible", ".weak", ".extern"}) ? previous_ : token_).begin();
    Outline::Function& function = outline_.functions.emplace_back();
    function.is_kernel = token_ == ".entry";
    head(function);
    known_.insert(function.name);
    if (token_ == "{") body(function);
    function.text = {start, (is_token_unread_ ? previous_ : token_).end()};
  }

  void head(Outline::Function& function) {
    int parentheses = 0;
    bool is_in_pragma = false;
    while (advance() && token_ != "{" && (token_ != ";" || std::exchange(is_in_pragma, false))) {
      // A prototype's semicolon may be left out.
      is_token_unread_ = parentheses == 0 && starts_module_item(token_);
      if (is_token_unread_) return;
      parentheses += static_cast<int>(token_ == "(") - static_cast<int>(token_ == ")");
      is_in_pragma |= token_ == ".pragma";
      if (!function.name.empty()) continue;
      function.has_several_results |= token_ == ",";
      if (parentheses == 0 && is_name(token_)) function.name = token_;
    }
  }

  void body(Outline::Function& function) {
    bool is_in_call = false;
    bool is_in_mnemonic = false;
    bool may_be_call = false;
    for (int braces = 1; braces > 0 && advance();) {
      // Anything may be named `call`, but only a guard or the mnemonic has one of these after it.
      is_in_call |= may_be_call && (token_ == ".uni" || token_ == "(" || is_name(token_));
      may_be_call = token_ == "call" && previous_ != "@" && previous_ != "!";
      is_in_mnemonic = is_name(token_) || (is_in_mnemonic && previous_.end() == token_.begin());
      switch (token_[0]) {
        case '{': ++braces; break;
        case '}': --braces; break;
        case ';': is_in_call = is_in_mnemonic = false; break;
        case '.':
          function.has_static_variables |= !is_in_mnemonic && is_one_of(token_, {".global", ".const", ".tex"});
          break;
        default:
          // A kernel may well be called `add`.
          if (!is_before_dot() && names_function())
            (is_in_call ? function.calls : function.takes_addresses).push_back(token_);
      }
    }
  }

  Lexer lexer_;
  Outline& outline_;
  std::string_view::iterator end_;
  std::string_view token_;
  std::string_view previous_;
  bool is_token_unread_ = false;
  std::unordered_set<std::string_view> known_;  ///< A function is declared before its first use.
};

}  // namespace

Outline::Outline(std::string_view text) { Outliner(text, *this).module(); }

bool starts_module_item(std::string_view token) {
  return is_one_of(token, {".visible", ".extern", ".weak", ".common", ".func", ".entry", ".global", ".const", ".shared",
                           ".local", ".reg", ".tex", ".align", ".file", ".section", ".alias"});
}

bool has_pointer_into(std::string_view text, std::string_view space) {
  for (size_t at = text.find(".ptr"); at != std::string_view::npos; at = text.find(".ptr", at + 1)) {
    Lexer lexer(text.substr(at));
    if (lexer.next() == ".ptr" && lexer.next() == space) return true;
  }
  return false;
}

}  // namespace ptxrun::syntax
