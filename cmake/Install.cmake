# The folders are fixed, since `ptxrun exec` finds the libraries at ../lib/ptxrun.
set(generated ${PROJECT_BINARY_DIR}/generated)
foreach(kind IN ITEMS bash zsh fish man)
  add_custom_command(OUTPUT ${generated}/ptxrun.${kind} COMMAND ptxrun describe ${kind} > ${generated}/ptxrun.${kind} DEPENDS ptxrun)
  list(APPEND descriptions ${generated}/ptxrun.${kind})
endforeach()
add_custom_target(installables ALL DEPENDS ${descriptions} ptxrun stand_ins redirect line_info agent ptxrun_library)
get_property(stand_ins GLOBAL PROPERTY PTXRUN_STAND_INS)

install(TARGETS ptxrun DESTINATION bin)
install(TARGETS cuda ${stand_ins} redirect line_info agent adapt_command DESTINATION lib/ptxrun)
install(TARGETS cuda_stub nvidia-ml_stub DESTINATION lib/ptxrun/stubs)
install(TARGETS nvidia_smi DESTINATION lib/ptxrun/bin)
install(TARGETS ptxrun_library EXPORT ptxrun DESTINATION lib)
if(PTXRUN_STATIC_RUNTIME)
  # conda's compiler adds its own folder to each RPATH, which other machines would search first.
  install(CODE [[
    set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
    foreach(binary IN ITEMS bin/ptxrun lib/$<TARGET_FILE_NAME:ptxrun_library> lib/ptxrun/$<TARGET_FILE_NAME:cuda>
                            lib/ptxrun/$<TARGET_FILE_NAME:redirect> lib/ptxrun/$<TARGET_FILE_NAME:adapt_command>
                            lib/ptxrun/$<TARGET_FILE_NAME:line_info>
                            lib/ptxrun/stubs/libcuda.so.1 lib/ptxrun/stubs/libnvidia-ml.so.1)
      file(RPATH_REMOVE FILE "${root}/${binary}")
    endforeach()
    file(RPATH_SET FILE "${root}/lib/ptxrun/bin/nvidia-smi" NEW_RPATH $ORIGIN/..)
  ]])
  foreach(target IN LISTS stand_ins ITEMS agent)
    install(CODE "file(RPATH_SET FILE \"\${root}/lib/ptxrun/$<TARGET_FILE_NAME:${target}>\" NEW_RPATH $ORIGIN)")
  endforeach()
endif()
install(FILES ${generated}/ptxrun.bash DESTINATION share/bash-completion/completions RENAME ptxrun)
install(FILES ${generated}/ptxrun.zsh DESTINATION share/zsh/site-functions RENAME _ptxrun)
install(FILES ${generated}/ptxrun.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ${generated}/ptxrun.man DESTINATION share/man/man1 RENAME ptxrun.1)
install(FILES README.md CONTRIBUTING.md LICENSE DESTINATION share/doc/ptxrun)
install(DIRECTORY docs examples DESTINATION share/doc/ptxrun)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${generated}/ptxrun-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY api/cpp/include/ DESTINATION include)
install(EXPORT ptxrun NAMESPACE ptxrun:: FILE ptxrun-config.cmake DESTINATION lib/cmake/ptxrun)
install(FILES ${generated}/ptxrun-config-version.cmake DESTINATION lib/cmake/ptxrun)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ptxrun-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
