file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ptxrun ${sources})
target_link_libraries(ptxrun PRIVATE ptxrun_fuzz CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS PTXRUN_VERSION="${PROJECT_VERSION}")
