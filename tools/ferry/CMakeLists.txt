file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ferry ${sources} ${PROJECT_SOURCE_DIR}/src/api/descriptor.cpp)
target_link_libraries(ferry PRIVATE ferry_layers ferry_private_libstdcxx)
# A replayed image of flang's must call these in the copy of the runtime that launches it.
target_sources(ferry PRIVATE ${PROJECT_SOURCE_DIR}/src/api/cpu_device.cpp
                             ${PROJECT_SOURCE_DIR}/src/api/loop_drivers.cpp)
target_link_options(ferry PRIVATE LINKER:--export-dynamic-symbol=__kmpc_*
                                  LINKER:--export-dynamic-symbol=ferry_cpu_device_*)
target_precompile_headers(ferry REUSE_FROM ferry_headers)
set_target_properties(ferry PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The dynamic loader runs this before any sanitizer has started.
add_library(ferry_redirect MODULE redirect.c)
target_compile_options(ferry_redirect PRIVATE -fno-sanitize=all)
target_link_options(ferry_redirect PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(ferry_redirect PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ferry_redirect PROPERTIES
  OUTPUT_NAME ferry-redirect
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_dependencies(ferry ferry_redirect omptarget)

# An image of the doctor's kernels for each kind of device. NVIDIA's driver compiles PTX for any GPU.
function(ferry_add_doctor_image name)
  set(image ${PROJECT_BINARY_DIR}/lib/ferry-doctor/${name})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/doctor_kernels.c)
  add_custom_command(OUTPUT ${image} DEPENDS ${source} VERBATIM
    COMMAND ${FERRY_CLANG} --no-default-config -O2 -nostdlib -nogpulib -nogpuinc -Qunused-arguments
            ${ARGN} ${source} -o ${image})
  target_sources(ferry PRIVATE ${image})
endfunction()
ferry_add_doctor_image(cpu --target=${FERRY_TRIPLE} -shared -fPIC --ld-path=${FERRY_LLD}
                       -mno-outline-atomics -Wno-option-ignored)
ferry_add_doctor_image(nvidia.ptx --target=nvptx64-nvidia-cuda -march=sm_50 --cuda-feature=+ptx60 -S
                       -Wno-unknown-cuda-version)
foreach(processor 906 908 90a 942 950 1030 1100 1101 1102 1200 1201)
  ferry_add_doctor_image(gfx${processor} --target=amdgcn-amd-amdhsa -mcpu=gfx${processor}
                         -mcode-object-version=5 --ld-path=${FERRY_LLD})
endforeach()
