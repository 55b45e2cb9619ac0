ptxrun_layer(reduce USES verdict)
# Its time goes to the interpreter and the GPU, so more optimization would only slow the build.
ptxrun_compile_together(ptxrun_reduce -O1)

# The files of reproducer/, with which reproducers begin, become strings such as kBasePart.
foreach(part Base Pointers Linking Calls Printing Textures References)
  string(TOLOWER reproducer/${part}.inc file)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  string(APPEND parts "constexpr std::string_view k${part}Part = R\"part(${text})part\";\n")
endforeach()
file(CONFIGURE OUTPUT reproducer_parts.h CONTENT "#include <string_view>\n@parts@" @ONLY)
target_include_directories(ptxrun_reduce PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ptxrun_reduce PRIVATE cuda_headers)
set_source_files_properties(report.cpp PROPERTIES COMPILE_DEFINITIONS PTXRUN_VERSION="${PROJECT_VERSION}")
