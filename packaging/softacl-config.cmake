# find_package(softacl) gives the library softacl::ascendcl and the programs softacl::atc and softacl::softacl.
get_filename_component(softacl_HOME "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(softacl_HOME "${softacl_HOME}/../../.." ABSOLUTE)

if(NOT TARGET softacl::ascendcl)
  add_library(softacl::ascendcl SHARED IMPORTED)
  set_target_properties(softacl::ascendcl PROPERTIES
    IMPORTED_LOCATION "${softacl_HOME}/lib64/libascendcl.so"
    IMPORTED_SONAME libascendcl.so
    INTERFACE_INCLUDE_DIRECTORIES "${softacl_HOME}/include")
  foreach(softacl_program atc softacl)
    add_executable(softacl::${softacl_program} IMPORTED)
    set_target_properties(softacl::${softacl_program} PROPERTIES
      IMPORTED_LOCATION "${softacl_HOME}/bin/${softacl_program}")
  endforeach()
endif()
