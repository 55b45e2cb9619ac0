ptxrun_layer(mutate USES generate reduce)
ptxrun_compile_together(ptxrun_mutate -O1)

# The rules are compiled in, so that the binaries need no data files.
file(GLOB rule_files CONFIGURE_DEPENDS rules/*.rules)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rule_files})
foreach(file IN LISTS rule_files)
  file(READ ${file} text)
  string(APPEND texts "R\"rules(${text})rules\",\n")
endforeach()
file(CONFIGURE OUTPUT rule_files.h CONTENT "constexpr const char* kRuleFiles[] = {\n@texts@};\n" @ONLY)
target_include_directories(ptxrun_mutate PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
