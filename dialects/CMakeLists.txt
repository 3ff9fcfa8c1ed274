add_subdirectory(symbolic)
add_subdirectory(nn)
add_subdirectory(rt)
