# Each folder of source is a layer, which can include the headers of the layers that it uses and no others.

# ptxrun_headers(NAME [FOLDER...]): linking to ptxrun_NAME_headers lets a target include this folder's headers, and those
# of the given subfolders. The root of the source is on no include path, only a tree of links for each layer.
function(ptxrun_headers name)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(REMOVE_RECURSE ${root})
  foreach(folder IN ITEMS . ${ARGN})
    file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.h)
    foreach(header IN LISTS headers)
      cmake_path(GET header PARENT_PATH parent)
      file(MAKE_DIRECTORY ${root}/${parent})
      file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${root}/${header} SYMBOLIC)
    endforeach()
  endforeach()
  add_library(ptxrun_${name}_headers INTERFACE)
  target_include_directories(ptxrun_${name}_headers INTERFACE ${root})
endfunction()

# ptxrun_layer(NAME [USES LAYER...] [FOLDERS SUBFOLDER...]): the library ptxrun_NAME, of this folder's sources.
function(ptxrun_layer name)
  cmake_parse_arguments(layer "" "" "USES;FOLDERS" ${ARGN})
  list(TRANSFORM layer_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${patterns})
  add_library(ptxrun_${name} STATIC ${sources})
  ptxrun_headers(${name} ${layer_FOLDERS})
  list(TRANSFORM layer_USES PREPEND ptxrun_)
  target_link_libraries(ptxrun_${name} PUBLIC ptxrun_options ptxrun_${name}_headers ${layer_USES})
endfunction()

# ptxrun_compile_together(TARGET [FLAG...]): compiles all its files as one unit, since most of the time for each would go
# to the headers that they share. A name that two of them define is then always an error, whatever their order.
function(ptxrun_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()
