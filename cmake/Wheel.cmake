# What a wheel holds beyond the installed tree. Only `--component` installs these.
add_executable(wheel_launcher cmake/wheel/launcher.cpp)
target_compile_definitions(wheel_launcher PRIVATE PTXRUN_VERSION="${PROJECT_VERSION}")
target_link_libraries(wheel_launcher PRIVATE ptxrun_options)
target_link_options(wheel_launcher PRIVATE LINKER:--as-needed)
set_target_properties(wheel_launcher PROPERTIES OUTPUT_NAME launcher RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/packaging)
add_dependencies(installables wheel_launcher)
install(TARGETS wheel_launcher DESTINATION . COMPONENT launcher EXCLUDE_FROM_ALL)
install(CODE [[file(RPATH_REMOVE FILE "${CMAKE_INSTALL_PREFIX}/launcher")]] COMPONENT launcher EXCLUDE_FROM_ALL)

# The libraries that are loaded at run time have a folder of their own, since `exec` puts lib/ptxrun on every program's
# search path.
foreach(name IN ITEMS zip dw)
  string(TOUPPER LIB${name}_LIBRARY found)
  find_library(${found} ${name})
  if(NOT ${found})
    continue()
  endif()
  file(REAL_PATH ${${found}} carried)
  install(FILES ${carried} DESTINATION lib/carried RENAME lib${name}.so COMPONENT carried EXCLUDE_FROM_ALL)
  # conda-forge's finds what it needs beside itself. What Debian's needs, auditwheel adds.
  if(PTXRUN_STATIC_RUNTIME)
    install(CODE "set(carried [[${carried}]])" CODE [[
      file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${carried}" RESOLVED_DEPENDENCIES_VAR needed
           PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|dl|m|pthread|rt)\\.so)")
      foreach(library IN LISTS needed)
        cmake_path(GET library FILENAME name)
        file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/lib/carried/${name}")
      endforeach()
    ]] COMPONENT carried EXCLUDE_FROM_ALL)
  endif()
endforeach()
