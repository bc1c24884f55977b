# Defines Ferry::omptarget, Ferry::Offload and the command, Ferry::ferry.
# The Debian package links to this folder from outside its prefix, so the real path is taken.
get_filename_component(_ferry_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_ferry_folder}/FerryTargets.cmake")
unset(_ferry_folder)
