// Fatbins, cubins, objects and archives, as the driver and the commands read them.
#include "dropin/driver/images.h"

#include "interp/launch/inputs/contents.h"
#include "tests/parsers/target.h"

void ptxrun::testing::try_input(std::string_view input) {
  InputFile file("image", std::string(input));
  if (file.kind() == InputFile::Kind::kBinary) {
    for_each_module(std::move(file), {}, Inventory::kAllPtx, [](const ModuleContents& module) {
      for (const PtxFile& ptx : module.files) std::ranges::for_each(symbols_in(ptx.text), signature_of);
    });
  }
  dropin::sources_in(input, "image");
}
