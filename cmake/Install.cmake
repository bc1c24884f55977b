# What other projects get: the same Ferry:: targets from FetchContent and from an installed prefix.
# Every path within a prefix is relative, so that it can be moved.
add_library(Ferry::omptarget ALIAS omptarget)
add_library(Ferry::Offload ALIAS FerryOffload)
add_executable(Ferry::ferry ALIAS ferry)
target_include_directories(omptarget INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(FerryOffload PROPERTIES EXPORT_NAME Offload)
include(${CMAKE_CURRENT_LIST_DIR}/package/FerryLoops.cmake)
ferry_offer_loop_bitcode(omptarget ${PROJECT_BINARY_DIR}/lib/ferry-loops.bc)

set_target_properties(omptarget PROPERTIES INSTALL_RPATH "$ORIGIN")
# CMake would otherwise pad each build's RUNPATH with empty entries, which mean the current folder.
set_target_properties(omptarget ferry FerryOffload LLVMOffload LLVMOffload23 ferry_redirect PROPERTIES
                      BUILD_WITH_INSTALL_RPATH ON)

# The folder is `lib` on every system, as the command looks for the libraries in ../lib.
install(TARGETS omptarget FerryOffload ferry EXPORT FerryTargets
        RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS LLVMOffload LLVMOffload23 ferry_redirect LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ DESTINATION lib FILES_MATCHING
        PATTERN "libomptarget.so.*" PATTERN "libomptarget.so.22.1" EXCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/lib/ferry-loops.bc DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ferry-doctor DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/ferry)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/ferry)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/ferry RENAME copyright)
install(FILES ${PROJECT_SOURCE_DIR}/tools/ferry/ferry.1 DESTINATION share/man/man1)

set(package_files ${PROJECT_BINARY_DIR}/package)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${package_files}/FerryConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(EXPORT FerryTargets NAMESPACE Ferry:: DESTINATION lib/cmake/Ferry)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/package/FerryConfig.cmake
        ${CMAKE_CURRENT_LIST_DIR}/package/FerryLoops.cmake
        ${package_files}/FerryConfigVersion.cmake DESTINATION lib/cmake/Ferry)
configure_file(${CMAKE_CURRENT_LIST_DIR}/package/ferry.pc.in ${package_files}/ferry.pc @ONLY)
install(FILES ${package_files}/ferry.pc DESTINATION lib/pkgconfig)
configure_file(${CMAKE_CURRENT_LIST_DIR}/package/modulefile.in ${package_files}/modulefile @ONLY)
install(FILES ${package_files}/modulefile DESTINATION share/modulefiles/ferry RENAME ${PROJECT_VERSION})

if(PROJECT_IS_TOP_LEVEL)
  # A prefix of its own keeps the libraries, which have LLVM's names, off the loader's path.
  set(CPACK_PACKAGING_INSTALL_PREFIX /usr/lib/ferry)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/package/LinkIntoUsr.cmake)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME ferry)
  set(CPACK_PACKAGE_CONTACT "The Ferry maintainers")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "Runs, checks and profiles programs built with clang -fopenmp-targets, unchanged.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  # Debian's versions of libomp exclude each other, and each provides libomp-x.y.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libc6 (>= 2.36), libomp5-19 | libomp-x.y | libomp5")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
      GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  include(CPack)
endif()
