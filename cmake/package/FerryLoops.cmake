# Gives the loop drivers' bitcode to the Fortran targets that link `runtime`. flang would link it
# into GPU code too, so a target gets it only if it is seen to offload to CPU devices alone, or if
# its property FERRY_INLINE_LOOPS says so.
function(ferry_offer_loop_bitcode runtime bitcode)
  # A target's compile options cannot be asked, as these become part of them.
  separate_arguments(flags UNIX_COMMAND "${CMAKE_Fortran_FLAGS}")
  list(FILTER flags INCLUDE REGEX "-fopenmp-targets=|--offload-")
  list(JOIN flags " " flags)
  string(REPLACE "," "$<COMMA>" flags "${flags}")
  set(options "${flags} $<JOIN:$<TARGET_PROPERTY:LINK_OPTIONS>, >")
  set(has_cpu "$<BOOL:$<FILTER:${options},INCLUDE,-targets=(x86_64|aarch64)>>")
  set(has_gpu "$<BOOL:$<FILTER:${options},INCLUDE,--offload-arch|amdgcn|nvptx|spirv>>")
  set(choice "$<TARGET_PROPERTY:FERRY_INLINE_LOOPS>")
  set(is_wanted "$<IF:$<STREQUAL:${choice},>,$<AND:${has_cpu},$<NOT:${has_gpu}>>,$<BOOL:${choice}>>")
  set(linking "SHELL:-Xflang -mlink-builtin-bitcode -Xflang \"${bitcode}\"")
  set_property(TARGET ${runtime} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
    "$<BUILD_INTERFACE:$<$<AND:$<COMPILE_LANG_AND_ID:Fortran,LLVMFlang>,${is_wanted}>:${linking}>>")
endfunction()
