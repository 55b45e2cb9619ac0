add_subdirectory(inspect)

ptxrun_layer(debug USES inspect)
target_include_directories(ptxrun_debug SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
target_link_libraries(ptxrun_debug PRIVATE ${CMAKE_DL_LIBS})
ptxrun_compile_together(ptxrun_debug -O1)

add_subdirectory(dap)
