add_subdirectory(nn)
add_subdirectory(rt)
