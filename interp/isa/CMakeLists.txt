# The table is compiled in, so that the binaries need no data files.
file(GLOB form_files CONFIGURE_DEPENDS forms/*.forms)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${form_files})
foreach(file IN LISTS form_files)
  file(READ ${file} rows)
  cmake_path(GET file STEM family)
  string(APPEND FORM_FILES "{\"${family}\", R\"forms(${rows})forms\"},\n")
endforeach()
configure_file(form_files.cpp.in form_files.cpp @ONLY)

ptxrun_layer(isa USES numerics support)
target_sources(ptxrun_isa PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/form_files.cpp)
ptxrun_compile_together(ptxrun_isa)
