set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/PtxParser.cpp ${generated}/PtxParser.h
  COMMAND ${ANTLR_TOOL} -Dlanguage=Cpp -Werror -no-listener -package generated -o ${generated} Ptx.g4
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS Ptx.g4)

add_library(ptxrun_antlr STATIC ${generated}/PtxParser.cpp)
target_include_directories(ptxrun_antlr SYSTEM PUBLIC ${generated} ${ANTLR_INCLUDE_DIR})
target_link_libraries(ptxrun_antlr PUBLIC ${ANTLR_LIBRARY})
# Tools before 4.9 write u8"" literals where a std::string is wanted.
target_compile_options(ptxrun_antlr PRIVATE -w -fno-char8_t)

ptxrun_layer(grammar USES support)
target_link_libraries(ptxrun_grammar PRIVATE ptxrun_antlr)
