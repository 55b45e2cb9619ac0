add_subdirectory(generate)
add_subdirectory(reduce)
