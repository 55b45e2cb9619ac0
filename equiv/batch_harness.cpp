#include "equiv/batch_harness.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "interp/harness_writer.h"

namespace ptxrun::equiv {
namespace {

/// Moves one parameter or result between a thread's element of an array and the call.
class Transfer {
 public:
  Transfer(HarnessWriter& harness, const ir::Parameter& formal, size_t number)
      : harness_(harness), formal_(formal), name_(fmt::format("ptxrun$value{}", number)) {
    const std::string_view type = isa::name_of(formal.type);
    if (formal.is_array) {
      piece_size_ = std::min<uint64_t>({formal.alignment, formal.size & -formal.size, sizeof(uint64_t)});
      harness.add_line(fmt::format(".param .align {} .{} {}[{}]; .reg .b{} {}$piece;", formal.alignment, type, name_,
                                   formal.size / isa::bytes_of(formal.type), 8 * std::max<uint64_t>(piece_size_, 2),
                                   name_));
    } else {
      piece_size_ = isa::bytes_of(formal.type);
      harness.add_line(fmt::format(".reg {}.{} {};",
                                   formal.components > 1 ? fmt::format(".v{} ", formal.components) : "", type, name_));
    }
  }

  const std::string& name() const { return name_; }

  void load() const {
    if (formal_.type == Type::kPred) {
      return harness_.add_line(
          fmt::format("ld.global.u8 ptxrun$flag, [ptxrun$at]; setp.ne.b16 {}, ptxrun$flag, 0;", name_));
    }
    for (uint64_t offset = 0; offset < formal_.size; offset += piece_size_) {
      harness_.add_line(fmt::format("ld.global.b{} {}, [ptxrun$at+{}];", 8 * piece_size_, piece_at(offset), offset));
      if (formal_.is_array)
        harness_.add_line(fmt::format("st.param.b{} [{}+{}], {};", 8 * piece_size_, name_, offset, piece_at(offset)));
    }
  }

  void store() const {
    if (formal_.type == Type::kPred) {
      return harness_.add_line(
          fmt::format("selp.b16 ptxrun$flag, 1, 0, {}; st.global.u8 [ptxrun$at], ptxrun$flag;", name_));
    }
    for (uint64_t offset = 0; offset < formal_.size; offset += piece_size_) {
      if (formal_.is_array)
        harness_.add_line(fmt::format("ld.param.b{} {}, [{}+{}];", 8 * piece_size_, piece_at(offset), name_, offset));
      harness_.add_line(fmt::format("st.global.b{} [ptxrun$at+{}], {};", 8 * piece_size_, offset, piece_at(offset)));
    }
  }

 private:
  std::string piece_at(uint64_t offset) const {
    if (formal_.is_array) return name_ + "$piece";
    return formal_.components > 1 ? fmt::format("{}.{}", name_, "xyzw"[offset / piece_size_]) : name_;
  }

  HarnessWriter& harness_;
  const ir::Parameter& formal_;
  std::string name_;
  uint64_t piece_size_ = 1;
};

}  // namespace

std::string append_batch_harness(PtxFile& file, const ir::Function& function, std::span<const Region> regions) {
  const auto& [results, inputs] = function.signature;
  Launch launch;
  HarnessWriter harness(launch);
  harness.add_line(".reg .b32 ptxrun$thread, ptxrun$block, ptxrun$size; .reg .b64 ptxrun$array, ptxrun$at;");
  harness.add_line(".reg .b16 ptxrun$flag;");
  harness.add_line("mov.u32 ptxrun$block, %ctaid.x; mov.u32 ptxrun$size, %ntid.x; mov.u32 ptxrun$thread, %tid.x;");
  harness.add_line("mad.lo.u32 ptxrun$thread, ptxrun$block, ptxrun$size, ptxrun$thread;");
  std::vector<Transfer> transfers;
  std::vector<std::string> names;
  std::vector<std::string> find_element;
  for (size_t i = 0; i < results.size() + inputs.size(); ++i) {
    launch.arguments.push_back({Bytes(sizeof(uint64_t)), {}});
    find_element.push_back(
        fmt::format("ld.param.b64 ptxrun$array, [{}]; mad.wide.u32 ptxrun$at, ptxrun$thread, {}, ptxrun$array;",
                    harness.add_parameter(), regions[i].stride()));
    names.push_back(
        transfers.emplace_back(harness, i < results.size() ? results[i] : inputs[i - results.size()], i).name());
    if (i < results.size()) continue;
    harness.add_line(find_element[i]);
    transfers[i].load();
  }
  harness.add_call_of(function, std::span(names).first(results.size()), std::span(names).last(inputs.size()));
  for (size_t i = 0; i < results.size(); ++i) {
    harness.add_line(find_element[i]);
    transfers[i].store();
  }
  harness.append_to(file);
  return launch.kernel;
}

}  // namespace ptxrun::equiv
