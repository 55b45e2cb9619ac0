ptxrun_layer(report USES verdict observe)
target_link_libraries(ptxrun_report PRIVATE compression)
ptxrun_compile_together(ptxrun_report -O1)

# The scripts become one, in this order.
set(parts page.html theme.css layout.css code.css pictures.css
  dom.js data.js route.js measures.js listing.js highlight.js line_list.js access_picture.js findings.js summary.js
  details.js code_view.js kernel_table.js tiling.js difference_map.js verdicts.js main.js)
list(TRANSFORM parts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/web/)
set(frame ${CMAKE_CURRENT_BINARY_DIR}/frame.html)
add_custom_command(OUTPUT ${frame} DEPENDS ${parts} assemble.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-Dparts=${parts}" -Doutput=${frame} -P ${CMAKE_CURRENT_SOURCE_DIR}/assemble.cmake)
set_source_files_properties(frame.cpp PROPERTIES OBJECT_DEPENDS ${frame} SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS "PTXRUN_PAGE_FRAME=\"${frame}\"")
