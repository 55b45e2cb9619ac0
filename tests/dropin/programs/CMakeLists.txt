# Programs built as users build theirs, by nvcc and against NVIDIA's runtime, and run by `ptxrun exec`.
add_subdirectory(api)

find_program(NVCC nvcc)
if(NOT NVCC)
  message(WARNING "Without nvcc, the tests that run CUDA programs are left out")
  return()
endif()

set(nvcc ${NVCC} -ccbin ${CMAKE_CXX_COMPILER})
list(TRANSFORM sanitizer_flags PREPEND -Xcompiler= OUTPUT_VARIABLE sanitizer_runtimes)
set(ptx -gencode arch=compute_90,code=compute_90)
set(cubin -gencode arch=compute_90,code=sm_90)
file(GLOB headers CONFIGURE_DEPENDS *.cuh)

# nvcc_compile(OBJECT SOURCE FLAG...)
function(nvcc_compile object source)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} ${headers} VERBATIM
                     COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${nvcc} -std=c++17 -I${PROJECT_SOURCE_DIR} ${ARGN}
                             -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object})
endfunction()

# nvcc_link(FILE OBJECT|FLAG...)
function(nvcc_link file)
  set(objects ${ARGN})
  list(FILTER objects INCLUDE REGEX "\\.o$")
  add_custom_command(OUTPUT ${file} DEPENDS ${objects} VERBATIM COMMAND ${nvcc} ${sanitizer_runtimes} ${ARGN} -ldl -lpthread -o ${file})
  set(programs ${programs} ${file} PARENT_SCOPE)
endfunction()

# nvcc_program(NAME SOURCE FLAG...). It may call the driver too.
macro(nvcc_program name source)
  nvcc_compile(${name}.o ${source} ${ARGN})
  nvcc_link(${name} ${name}.o --no-device-link -cudart shared -Xlinker=--as-needed -lcuda)
endmacro()

# program_test(NAME COMMAND... [WITH FLAG...] [PRINTS PATTERN]): passes if the command succeeds, or else if it prints that.
function(program_test name)
  cmake_parse_arguments(test "" PRINTS WITH ${ARGN})
  add_test(NAME Programs.${name} COMMAND ptxrun exec ${test_WITH} -- ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(Programs.${name} PROPERTIES TIMEOUT 600)
  if(test_PRINTS)
    set_tests_properties(Programs.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${test_PRINTS}")
  endif()
endfunction()

nvcc_program(algorithms algorithms.cu ${ptx})
program_test(Thrust ./algorithms thrust)
program_test(Cub ./algorithms cub)
add_test(NAME Programs.CubSanitized COMMAND ptxrun exec --sanitize -- ./algorithms cub)

nvcc_program(zstd packaging.cu ${ptx} -Xcompiler -fPIC)
nvcc_program(lz4 packaging.cu ${ptx} --compress-mode=speed)
nvcc_program(uncompressed packaging.cu ${ptx} --compress-mode=none)
nvcc_program(per_thread packaging.cu ${ptx} --default-stream per-thread)
nvcc_program(cubin_with_lines packaging.cu ${cubin} -lineinfo)
nvcc_program(cubin packaging.cu ${cubin})
nvcc_compile(separate.o packaging.cu -arch=sm_90 -rdc=true)
nvcc_compile(tally.o tally.cu -arch=sm_90 -rdc=true)
nvcc_link(separate separate.o tally.o -arch=sm_90 -cudart shared)
nvcc_link(static zstd.o --no-device-link -cudart static)
# TSan's atexit forgets which library called it, so dlclose would not unregister the code.
nvcc_link(plugin.so zstd.o --no-device-link -cudart shared -shared -Xcompiler=-fno-sanitize=all)
program_test(Zstd ./zstd)
program_test(Lz4 ./lz4)
program_test(Uncompressed ./uncompressed)
program_test(PerThreadDefaultStream ./per_thread per-thread)
program_test(CubinWithLineInfo ./cubin_with_lines)
program_test(SeparateCompilation ./separate)
program_test(CubinIsExplained ./cubin PRINTS "only machine code.*-lineinfo.*cudaErrorNoKernelImageForDevice")
program_test(StaticRuntimeIsExplained ./static PRINTS "rebuild it under `ptxrun exec`")

nvcc_program(lifetimes lifetimes.cu ${ptx})
program_test(Lifetimes ./lifetimes ./plugin.so)
if(NOT sanitizer_flags)
  # A user's ASan takes addresses for itself, and reports what our libraries leak.
  nvcc_link(lifetimes_under_asan lifetimes.o --no-device-link -cudart shared -Xcompiler=-fsanitize=address)
  program_test(LifetimesUnderAsan ./lifetimes_under_asan ./plugin.so)
endif()

nvcc_program(descriptions descriptions.cu ${ptx} -Wno-deprecated-declarations)
program_test(Descriptions ./descriptions)

nvcc_program(waits waits.cu ${ptx})
program_test(Waits ./waits)

nvcc_program(edges edges.cu ${ptx})
nvcc_program(edges_unoptimized edges.cu ${ptx} -G)
program_test(Edges ./edges)
program_test(EdgesUnoptimized ./edges_unoptimized)
add_test(NAME Programs.EdgesSanitized COMMAND ptxrun exec --sanitize -- ./edges)

# For long_kernels_test.cpp.
nvcc_program(failures failures.cu ${ptx})

nvcc_program(graphs graphs.cu ${ptx})
program_test(Graphs ./graphs)

nvcc_program(concurrency concurrency.cu ${ptx})
program_test(Concurrency ./concurrency)

nvcc_program(blocking blocking.cu ${ptx})
program_test(Blocking ./blocking ${CMAKE_CURRENT_SOURCE_DIR}/blocking.txt)

nvcc_program(ordering ordering.cu ${ptx})
program_test(Ordering ./ordering)

nvcc_program(transfers transfers.cu ${ptx})
program_test(Transfers ./transfers)

nvcc_compile(device_runtime.o device_runtime.cu -arch=sm_90 -rdc=true -Wno-deprecated-declarations)
nvcc_link(device_runtime device_runtime.o -arch=sm_90 -cudart shared)
program_test(DeviceRuntime ./device_runtime)
add_test(NAME Programs.DeviceRuntimeSanitized COMMAND ptxrun exec --sanitize -- ./device_runtime)

nvcc_program(process process.cu ${ptx})
program_test(VisibleDevices ./process visible-devices)
program_test(LaunchBlocking ./process launch-blocking)
# Sanitizers choose the addresses themselves, need terabytes of them, and do not follow a fork among threads.
if(NOT sanitizer_flags)
  program_test(Forks sh -c "./process forks 2>/dev/null" PRINTS "^hello from the parent\npassed\n$")
  program_test(Addresses ./process addresses)
  program_test(AddressesAreReserved ./process reservation)
  program_test(AddressesWithLargestStack sh -c "ulimit -s $(ulimit -Hs) && ./process addresses")
  program_test(AddressesWithLimits sh -c "ulimit -s $(ulimit -Hs) && ulimit -v 8000000 && ./process addresses")
  program_test(CapacityWithAddressLimit sh -c "ulimit -v 1048576 && ./process capacity")
  program_test(CapacityWithDataLimit sh -c "ulimit -d 1048576 && ./process capacity")
endif()

nvcc_program(devices devices.cu ${ptx})
program_test(Devices.Identities ./devices identities WITH --gpus 3)
program_test(Devices.Visibility ./devices visibility WITH --gpus 3)
program_test(Devices.OwnState ./devices own-state WITH --gpus 3)
program_test(Devices.Streams ./devices streams WITH --gpus 3)
program_test(Devices.PeerAccess ./devices peer-access WITH --gpus 3
             PRINTS "on device 0: device 1 has no access to it, which needs cudaDeviceEnablePeerAccess.*passed")
program_test(Devices.PoolsAndMappings ./devices pools-and-mappings WITH --gpus 3
             PRINTS "needs cudaMemPoolSetAccess.*device 2 may not write to it, which needs cuMemSetAccess.*passed")
program_test(Devices.AllReduce ./devices all-reduce WITH --gpus 3)
program_test(Devices.AllReduceSanitized ./devices all-reduce WITH --gpus 3 --sanitize)
program_test(Devices.AllReduceFromThreads ./devices all-reduce-from-threads WITH --gpus 3)
program_test(Devices.MissingRank ./devices missing-rank WITH --gpus 3 PRINTS "deadlock.*passed")
program_test(Devices.NoPeers ./devices no-peers WITH --gpus 2 --gpu rtx5090 PRINTS "has no peer access.*passed")

nvcc_program(multicast multicast.cu ${ptx})
program_test(Multicast.Calls ./multicast calls WITH --gpus 3)
program_test(Multicast.Forms ./multicast forms WITH --gpus 3)
program_test(Multicast.FormsSanitized ./multicast forms WITH --gpus 3 --sanitize --async late --schedule 1)
program_test(Multicast.BlackwellForms ./multicast blackwell-forms WITH --gpus 3 --gpu b200)
program_test(Multicast.LateCopy ./multicast late-copy WITH --gpus 3 --async late)
program_test(Multicast.AllReduce ./multicast all-reduce WITH --gpus 3)
program_test(Multicast.AllReduceSanitized ./multicast all-reduce WITH --gpus 3 --sanitize)
program_test(Multicast.Processes ./multicast processes WITH --gpus 3)
program_test(Multicast.Misuse ./multicast misuse WITH --gpus 3
             PRINTS "not in a multicast.*only multimem.*device 0 has no memory bound.*let device 1 write.*device 2 has no memory bound.*passed")
program_test(Multicast.Bugs ./multicast bugs WITH --gpus 3 --sanitize PRINTS "race.*multimem.st.*a branch depends on")
program_test(Multicast.NeedsSeveralDevices ./multicast unsupported PRINTS "--gpus 2.*passed")

# For exec_test.cpp, images_test.cpp and capture_test.cpp.
nvcc_program(mistakes mistakes.cu ${ptx})
nvcc_program(forest forest.cu ${ptx})

# For tests/dropin/checks. A source can ask to be built with -G too, as NAME_debug.
file(GLOB sanitized CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sanitized/*.cu)
foreach(source IN LISTS sanitized)
  cmake_path(GET source STEM name)
  nvcc_program(${name} ${source} ${ptx} -lineinfo)
  add_custom_target(sanitized_${name} DEPENDS ${name})
  file(STRINGS ${source} wants_debug REGEX "^// Also built with -G\\.")
  if(wants_debug)
    nvcc_program(${name}_debug ${source} ${ptx} -G)
    add_custom_target(sanitized_${name}_debug DEPENDS ${name}_debug)
  endif()
endforeach()

# For tests/crosscheck. The mock comes first, so that the runtime's calls of the driver pass through it.
nvcc_compile(watched.o watched.cu ${ptx} --compress-mode=none -Wno-deprecated-declarations)
nvcc_link(watched watched.o --no-device-link -cudart shared -Xlinker=--no-as-needed -L$<TARGET_FILE_DIR:mock_cupti> -lmock_cupti
          -Xlinker=-rpath=$<TARGET_FILE_DIR:mock_cupti> -lcuda)

add_custom_target(programs ALL DEPENDS mock_cupti ${programs})
