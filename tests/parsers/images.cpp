// Fatbins, cubins, objects and archives.
#include "dropin/driver/images.h"

#include "tests/parsers/target.h"

void ptxrun::testing::try_input(std::string_view input) { dropin::sources_in(input, "image"); }
