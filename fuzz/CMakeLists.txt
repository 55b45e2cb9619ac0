add_subdirectory(generate)
