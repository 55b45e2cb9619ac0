# Cross-compiles for Arm with Debian's compiler, against the libraries in CMAKE_SYSROOT, and runs programs under QEMU.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# QEMU keeps a record of each mapped page, so without -R the terabytes that libcuda.so.1 reserves would fill the memory.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -R 256G -cpu neoverse-n1 -L ${CMAKE_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
