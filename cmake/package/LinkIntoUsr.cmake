# Run by CPack: puts what people and build tools look for in /usr, pointing into /usr/lib/ferry.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)

function(ferry_link_into_usr path)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${usr}/${folder})
  file(RELATIVE_PATH target ${usr}/${folder} ${usr}/lib/ferry/${path})
  file(CREATE_LINK ${target} ${usr}/${path} SYMBOLIC)
endfunction()

ferry_link_into_usr(bin/ferry)
ferry_link_into_usr(lib/cmake/Ferry)
ferry_link_into_usr(share/doc/ferry)
ferry_link_into_usr(share/man/man1/ferry.1)

# pkg-config does not follow a link to find the prefix.
file(READ ${usr}/lib/ferry/lib/pkgconfig/ferry.pc text)
string(REPLACE "/../.." "/../ferry" text "${text}")
file(WRITE ${usr}/lib/pkgconfig/ferry.pc "${text}")
