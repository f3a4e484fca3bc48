cmake_minimum_required(VERSION 3.21...4.0)
project(bosket LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

option(BOSKET_WERROR "Treat compiler warnings as errors" OFF)
set(BOSKET_SANITIZE "" CACHE STRING "What to pass to -fsanitize, such as address,undefined or thread")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
add_subdirectory(third_party)

add_library(common INTERFACE)
target_include_directories(common INTERFACE cpp)
target_link_libraries(common INTERFACE eigen)
# Exact results need every product rounded: a kernel that may fuse says so in its source.
target_compile_options(common INTERFACE
  -ffp-contract=off -fno-math-errno -fno-trapping-math
  -Wall -Wextra -Wpedantic -Wshadow -Wno-sign-compare -Wno-missing-field-initializers
  $<$<BOOL:${BOSKET_WERROR}>:-Werror>)

if(BOSKET_SANITIZE)
  set(sanitizers -fsanitize=${BOSKET_SANITIZE})
  target_compile_options(common INTERFACE ${sanitizers} -fno-sanitize-recover=all -O1 -g1)
  target_link_options(common INTERFACE ${sanitizers})
endif()

# GCC's own AVX-512 intrinsics, as Eigen calls them, start from undefined vectors on purpose.
set_source_files_properties(cpp/kernels/dense.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_compile_definitions(common INTERFACE $<$<PLATFORM_ID:Darwin>:_REENTRANT>)  # for lgamma_r

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/*.cpp)
list(REMOVE_ITEM core_sources ${kernel_sources})

# One library for each instruction set. Each exports a single symbol, so that no inline function
# built for one set can stand in for its namesake built for another.
function(add_kernels level)
  set(target bosket_kernels_${level})
  add_library(${target} MODULE ${kernel_sources})
  target_link_libraries(${target} PRIVATE common)
  target_compile_options(${target} PRIVATE ${ARGN})
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-exported_symbol,_bosket_kernels)
  else()
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/kernels/exports.map LINKER:--no-undefined)
  endif()
  install(TARGETS ${target} DESTINATION bosket)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(v3 -march=x86-64-v3)
  add_kernels(v4 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

Python_add_library(_core MODULE WITH_SOABI ${core_sources})
target_link_libraries(_core PRIVATE common pybind11::headers Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS _core DESTINATION bosket)
