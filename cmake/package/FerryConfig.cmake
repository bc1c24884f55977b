# Defines Ferry::omptarget, Ferry::Offload and the command, Ferry::ferry.
# The Debian package links to this folder from outside its prefix, so the real path is taken.
get_filename_component(_ferry_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
if(NOT TARGET Ferry::omptarget)
  include("${_ferry_folder}/FerryTargets.cmake")
  include("${_ferry_folder}/FerryLoops.cmake")
  ferry_offer_loop_bitcode(Ferry::omptarget "${_ferry_folder}/../../ferry-loops.bc")
endif()
unset(_ferry_folder)
