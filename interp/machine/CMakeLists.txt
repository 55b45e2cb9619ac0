ptxrun_layer(machine USES ir support)
find_package(Threads REQUIRED)
target_link_libraries(ptxrun_machine PRIVATE Threads::Threads)
