# For CMAKE_PROJECT_INCLUDE. Precompiling the libraries' headers halves the time of a build.
function(precompile_headers)
  target_precompile_headers(_core PRIVATE <pybind11/numpy.h> <pybind11/stl.h> <Eigen/Core>)
  # Python.h sets feature macros, which would change what the system's headers declare.
  set_source_files_properties(cpp/runtime/system.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()
cmake_language(DEFER CALL precompile_headers)
