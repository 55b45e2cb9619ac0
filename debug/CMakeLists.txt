add_subdirectory(inspect)

ptxrun_layer(debug USES inspect gpu)
target_include_directories(ptxrun_debug SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
target_link_libraries(ptxrun_debug PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(ptxrun_debug PRIVATE -O1)
# Most of the time to compile each file would go to the headers that they all share.
set_target_properties(ptxrun_debug PROPERTIES UNITY_BUILD ON)

add_subdirectory(dap)
