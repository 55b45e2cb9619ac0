ptxrun_layer(launch USES grammar isa numerics texture support FOLDERS inputs)
target_link_libraries(ptxrun_launch PRIVATE nlohmann_json::nlohmann_json compression ${CMAKE_DL_LIBS})
target_include_directories(ptxrun_launch SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR} ${LIBDW_INCLUDE_DIR})
# Header-only, so that the binaries need no library of its.
target_include_directories(ptxrun_launch SYSTEM PUBLIC
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
ptxrun_compile_together(ptxrun_launch)
