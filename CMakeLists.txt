cmake_minimum_required(VERSION 3.21...4.0)
project(bosket LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR
    "bosket's kernels use the vector extensions of GCC and Clang, which MSVC lacks. Add "
    "\"C++ Clang tools for Windows\" in the Visual Studio Installer, and build with "
    "pip install . -Ccmake.args=-TClangCL")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Linked statically, since another package may have loaded an older msvcp140.dll.
set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)

option(BOSKET_WERROR "Treat compiler warnings as errors" OFF)
set(BOSKET_SANITIZE "" CACHE STRING "What to pass to -fsanitize, such as address,undefined or thread")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Threads REQUIRED)
if(CMAKE_CROSSCOMPILING)  # Python_EXECUTABLE is then the build machine's
  find_package(Python REQUIRED COMPONENTS Development.Module)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
set(PYBIND11_NOPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
add_subdirectory(third_party)

# Takes options as GCC spells them. clang-cl would ignore some, and read -Wall as -Weverything.
function(add_gnu_options target scope)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  target_compile_options(${target} ${scope} ${ARGN})
endfunction()

add_library(common INTERFACE)
target_include_directories(common INTERFACE cpp)
target_link_libraries(common INTERFACE eigen)
# Exact results need every product rounded: a kernel that may fuse says so in its source.
add_gnu_options(common INTERFACE
  -ffp-contract=off -fno-math-errno -fno-trapping-math
  -Wall -Wextra -Wpedantic -Wshadow -Wno-sign-compare -Wno-missing-field-initializers)
if(BOSKET_WERROR)
  add_gnu_options(common INTERFACE -Werror)
endif()

if(BOSKET_SANITIZE)
  set(sanitizers -fsanitize=${BOSKET_SANITIZE})
  target_compile_options(common INTERFACE ${sanitizers} -fno-sanitize-recover=all -O1 -g1)
  target_link_options(common INTERFACE ${sanitizers})
endif()

# GCC's own AVX-512 intrinsics, as Eigen calls them, start from undefined vectors on purpose.
set_source_files_properties(cpp/kernels/dense.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# Eigen takes Clang on MinGW for an old GCC, and what it does for that breaks its AVX-512 code.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set_property(SOURCE cpp/kernels/dense.cpp APPEND PROPERTY
    COMPILE_OPTIONS -U__GXX_ABI_VERSION -D__GXX_ABI_VERSION=1004 -Wno-builtin-macro-redefined)
endif()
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
  add_gnu_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX lib)
  if(APPLE)
    target_link_options(${target} PRIVATE
      LINKER:-exported_symbols_list,${PROJECT_SOURCE_DIR}/cpp/kernels/exports.txt)
  elseif(NOT WIN32)
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/kernels/exports.map LINKER:--no-undefined)
  endif()
  install(TARGETS ${target} DESTINATION bosket)
endfunction()

add_kernels(baseline)
# The compiler's target decides, as it does in supported_levels(). A universal build has two.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" BOSKET_X86_64)
if(BOSKET_X86_64 OR "x86_64" IN_LIST CMAKE_OSX_ARCHITECTURES)
  add_kernels(v3 -march=x86-64-v3)
  add_kernels(v4 -march=x86-64-v4 -mprefer-vector-width=512)
  set_target_properties(bosket_kernels_v3 bosket_kernels_v4 PROPERTIES OSX_ARCHITECTURES x86_64)
endif()

Python_add_library(_core MODULE WITH_SOABI ${core_sources})
target_link_libraries(_core PRIVATE common pybind11::headers Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS _core DESTINATION bosket)
