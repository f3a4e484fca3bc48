// What the bindings of trees and of ensembles share.
#pragma once

#include "bindings/runtime.hpp"
#include "tree/learner.hpp"
#include "tree/predict/predictor.hpp"

namespace bosket {

// Trees whose arrays have been checked, and are kept alive.
struct Predictor {
  std::vector<TreeView> trees;
  Index columns;
  std::vector<py::array> arrays;
};

// `values` holds int32 classes or float64 numbers, a column for each output.
Target target_of(const py::array& values, Index width, Index rows);

// `rows` is a dense array or SparseRows.
Queries queries_of(const py::object& rows, Index columns);

// Of one output, and with one branch for a missing value.
void require_regression(const Predictor& forest);

py::dict to_python(Tree&& tree);

}  // namespace bosket
