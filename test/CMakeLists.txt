# The lit suite needs no build step: lit.cfg.py compiles each program when it runs.
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/drivers/CMakeLists.txt)
  add_subdirectory(drivers)
endif()
