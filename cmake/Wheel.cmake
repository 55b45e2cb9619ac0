# What a wheel holds beyond the installed tree. Only `--component` installs these.
add_executable(wheel_launcher cmake/wheel/launcher.cpp)
target_compile_definitions(wheel_launcher PRIVATE PTXRUN_VERSION="${PROJECT_VERSION}")
target_link_libraries(wheel_launcher PRIVATE ptxrun_options)
target_link_options(wheel_launcher PRIVATE LINKER:--as-needed)
set_target_properties(wheel_launcher PROPERTIES OUTPUT_NAME launcher RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/packaging)
add_dependencies(installables wheel_launcher)
install(TARGETS wheel_launcher DESTINATION . COMPONENT launcher EXCLUDE_FROM_ALL)
install(CODE [[file(RPATH_REMOVE FILE "${CMAKE_INSTALL_PREFIX}/launcher")]] COMPONENT launcher EXCLUDE_FROM_ALL)

# It has a folder of its own, since `exec` puts lib/ptxrun on every program's search path.
find_library(LIBZIP_LIBRARY zip)
if(LIBZIP_LIBRARY)
  file(REAL_PATH ${LIBZIP_LIBRARY} libzip)
  install(FILES ${libzip} DESTINATION lib/carried RENAME libzip.so COMPONENT libzip EXCLUDE_FROM_ALL)
endif()
# conda-forge's finds what it needs beside itself. What Debian's needs, auditwheel adds.
if(LIBZIP_LIBRARY AND PTXRUN_STATIC_RUNTIME)
  install(CODE "set(libzip [[${libzip}]])" CODE [[
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${libzip}" RESOLVED_DEPENDENCIES_VAR needed
         PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|dl|m|pthread|rt)\\.so)")
    foreach(library IN LISTS needed)
      cmake_path(GET library FILENAME name)
      file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/lib/carried/${name}")
    endforeach()
  ]] COMPONENT libzip EXCLUDE_FROM_ALL)
endif()
