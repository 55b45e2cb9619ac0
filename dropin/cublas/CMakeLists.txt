list(TRANSFORM CUBLAS_INCLUDE_DIR APPEND /cublas OUTPUT_VARIABLE stem)
ptxrun_list_from_headers(cublas_calls.inc "CUBLASWINAPI[ \n]+(cublas[A-Za-z0-9_]+)" "PTXRUN_CALL(\\1)"
                         ${stem}_api.h ${stem}.h ${stem}Xt.h ${stem}Lt.h)

ptxrun_headers(cublas blas lt)
add_library(cublas_options INTERFACE)
target_link_libraries(cublas_options INTERFACE ptxrun_options ptxrun_cublas_headers ptxrun_dropin_headers ptxrun_numerics
                      cublas_headers Eigen3::Eigen)

# The linker keeps the first copy of a function that several objects have, so the narrowest vector unit comes first.
set(vector_units portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND vector_units avx2 avx512)
  set(flags_for_avx2 -mavx2 -mfma)
  set(flags_for_avx512 -mavx512f -mavx512dq -mfma)
endif()
foreach(unit IN LISTS vector_units)
  add_library(eigen_${unit} OBJECT eigen_product.cpp)
  target_link_libraries(eigen_${unit} PRIVATE cublas_options)
  target_compile_definitions(eigen_${unit} PRIVATE PTXRUN_VECTOR_UNIT=${unit} Eigen=Eigen_${unit})
  target_compile_options(eigen_${unit} PRIVATE -O2 ${flags_for_${unit}})
  list(APPEND products $<TARGET_OBJECTS:eigen_${unit}>)
endforeach()

# The loops over elements are in the first, and the second is mostly entry points.
file(GLOB calls CONFIGURE_DEPENDS blas/*.cpp lt/*.cpp)
add_library(cublas_operands OBJECT device.cpp elements.cpp matrix.cpp product.cpp status.cpp)
add_library(cublas_calls OBJECT ${calls} unimplemented.cpp)
ptxrun_compile_together(cublas_operands -O2)
ptxrun_compile_together(cublas_calls -O1)
set_source_files_properties(unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(cublas_calls PROPERTIES CXX_VISIBILITY_PRESET default)
foreach(target IN ITEMS cublas_operands cublas_calls)
  target_link_libraries(${target} PRIVATE cublas_options)
  target_compile_options(${target} PRIVATE -ffunction-sections)
endforeach()

# cublas_release(MAJOR MINOR RUNTIME_MINOR): both libraries. Each keeps only the code behind its own exports.
function(cublas_release major minor runtime_minor)
  add_library(cublas_version_${major} OBJECT version.cpp)
  target_link_libraries(cublas_version_${major} PRIVATE cublas_options)
  target_compile_definitions(cublas_version_${major} PRIVATE PTXRUN_MAJOR=${major} PTXRUN_MINOR=${minor} PTXRUN_RUNTIME_MINOR=${runtime_minor})
  set_target_properties(cublas_version_${major} PROPERTIES CXX_VISIBILITY_PRESET default)
  set(objects $<TARGET_OBJECTS:cublas_operands> $<TARGET_OBJECTS:cublas_calls> $<TARGET_OBJECTS:cublas_version_${major}> ${products})
  ptxrun_stand_in(cublas_${major} cublas ${major} EXPORTS cublas[A-KM-Z]* cublasLo* SOURCES ${objects})
  ptxrun_stand_in(cublasLt_${major} cublasLt ${major} EXPORTS cublasLt* SOURCES ${objects})
  foreach(target IN ITEMS cublas_${major} cublasLt_${major})
    target_link_libraries(${target} PRIVATE ptxrun_numerics)
    # A graph may run their code after the program has closed them.
    target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:-z,nodelete)
  endforeach()
  # Programs find cuBLASLt through cuBLAS too.
  target_link_libraries(cublas_${major} PRIVATE -Wl,--no-as-needed cublasLt_${major})
endfunction()
cublas_release(13 1 0)
cublas_release(12 9 9)
