// Orthogonal transformations of the rows of a strip of a matrix, which stays in cache throughout.
#pragma once

#include "base/array.hpp"

namespace bosket::kernel {

inline constexpr Index strip_width = 32;

// Multiplies `rows` rows by I - normal normal'.
void reflect_strip(const double* normal, Index rows, double* strip);

// Of a row and the next.
struct Rotation {
  Index row;
  double cos;
  double sin;
};

void rotate_strip(std::span<const Rotation> rotations, double* strip);

}  // namespace bosket::kernel
