#pragma once

#include <vector>

#include "linalg/matrix.hpp"

namespace bosket {

// Which centre sits in which slot of the assignment kernel. The vacant slots come last.
struct SlotLayout {
  // For a single pass, where bounds play no part.
  static SlotLayout in_order(const Matrix& centers);

  // Nearby centres share a group, so that a row must visit few groups.
  static SlotLayout grouped(const Matrix& centers);

  Index groups;
  Index group_size;
  std::vector<Label> center_at;
  std::vector<std::int32_t> slot_of;
  bool few = false;           // whether the rows go without bounds
  bool dot_products = false;  // whether each lane of a product takes a dimension
  bool quantized = false;     // whether groups are screened on quantised copies
};

}  // namespace bosket
