# For FetchContent and add_subdirectory: builds the toolkit while configuring, then gives the targets of
# find_package(softacl), and the toolkit's folder as softacl_HOME.
cmake_minimum_required(VERSION 3.20)
project(softacl NONE)

set(softacl_default_profile "$ENV{SOFTACL_BUILD_PROFILE}")
if(NOT softacl_default_profile)
  set(softacl_default_profile release)
endif()
set(SOFTACL_BUILD_PROFILE "${softacl_default_profile}" CACHE STRING "The cargo profile of softacl's build: release or dev")

set(softacl_target_dir "$ENV{CARGO_TARGET_DIR}")
if(NOT softacl_target_dir)
  set(softacl_target_dir "${PROJECT_BINARY_DIR}/target")
endif()

find_program(SOFTACL_MAKE NAMES gmake make REQUIRED)
message(STATUS "Building softacl (${SOFTACL_BUILD_PROFILE})")
execute_process(
  COMMAND "${SOFTACL_MAKE}" install "PROFILE=${SOFTACL_BUILD_PROFILE}" "PREFIX=${PROJECT_BINARY_DIR}/toolkit"
          "CARGO_TARGET_DIR=${softacl_target_dir}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMAND_ERROR_IS_FATAL ANY)

include("${PROJECT_BINARY_DIR}/toolkit/lib64/cmake/softacl/softacl-config.cmake")
set_target_properties(softacl::ascendcl softacl::atc softacl::softacl PROPERTIES IMPORTED_GLOBAL TRUE)
set(softacl_HOME "${softacl_HOME}" CACHE INTERNAL "softacl's toolkit")
