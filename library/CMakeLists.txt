file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ptxrun_library SHARED ${sources})
ptxrun_compile_together(ptxrun_library -O2)
target_include_directories(ptxrun_library PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(ptxrun_library INTERFACE cxx_std_17)
target_link_libraries(ptxrun_library PRIVATE ptxrun_interpreter)
target_link_options(ptxrun_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(ptxrun_library PROPERTIES OUTPUT_NAME ptxrun EXPORT_NAME ptxrun SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
