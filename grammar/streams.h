// ANTLR's input and token streams, made to hold no more than the file and one statement.
#pragma once

#include <BufferedTokenStream.h>
#include <CharStream.h>
#include <misc/Interval.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace ptxrun::syntax {

/// PTX is bytes; ANTLR's own streams decode UTF-8 and throw on a Latin-1 comment.
class ByteStream final : public antlr4::CharStream {
 public:
  explicit ByteStream(std::string_view bytes) : bytes_(bytes) {}

  void consume() override { ++at_; }
  size_t LA(ssize_t ahead) override {
    const size_t at = at_ + static_cast<size_t>(ahead > 0 ? ahead - 1 : ahead);
    return at < bytes_.size() ? static_cast<unsigned char>(bytes_[at]) : size_t{EOF};
  }
  ssize_t mark() override { return -1; }
  void release(ssize_t /*marker*/) override {}
  size_t index() override { return at_; }
  void seek(size_t index) override { at_ = index; }
  size_t size() override { return bytes_.size(); }
  std::string getSourceName() const override { return {}; }
  std::string toString() const override { return std::string(bytes_); }
  std::string getText(const antlr4::misc::Interval& interval) override {
    return std::string(bytes_.substr(std::min(static_cast<size_t>(interval.a), bytes_.size()), interval.length()));
  }

 private:
  std::string_view bytes_;
  size_t at_ = 0;
};

class ForgetfulTokenStream final : public antlr4::BufferedTokenStream {
 public:
  using BufferedTokenStream::BufferedTokenStream;

  /// Frees the consumed tokens but the last, which error messages refer to. Indexes start again.
  void forget_consumed() {
    if (_p < 2) return;
    _tokens.erase(_tokens.begin(), _tokens.begin() + static_cast<ptrdiff_t>(_p) - 1);
    _p = 1;
  }
};

}  // namespace ptxrun::syntax
