cmake_minimum_required(VERSION 3.22)
project(saxpy_test LANGUAGES CXX)

find_package(ptxrun REQUIRED)
find_package(GTest REQUIRED)

add_executable(saxpy_test saxpy_test.cpp)
target_link_libraries(saxpy_test PRIVATE ptxrun::ptxrun GTest::gtest_main)
target_compile_definitions(saxpy_test PRIVATE SAXPY_PTX="${PROJECT_SOURCE_DIR}/../saxpy.ptx")

enable_testing()
add_test(NAME saxpy COMMAND saxpy_test)
