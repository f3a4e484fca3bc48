#include "centers/slot_layout.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/nearest_center.hpp"
#include "linalg/dense.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

SlotLayout evenly(Index centers, Index groups) {
  const Index group_size = round_up(divide_up(centers, groups), kernel::slot_run);
  SlotLayout layout{divide_up(centers, group_size), group_size, std::vector<Label>(centers)};
  std::iota(layout.center_at.begin(), layout.center_at.end(), 0);
  layout.slot_of = layout.center_at;
  return layout;
}

// Up to here, measuring all is no slower than bounds that pass over nine rows in ten.
bool are_few(const Matrix& centers) {
  return centers.rows() <= kernel::most_few_centers && centers.cols() <= 16 &&
         centers.rows() * (centers.cols() + 5) < tuning::few_centers;
}

// With a dimension in each lane, a centre costs d / 8 steps and a horizontal sum of about 4. With a
// centre in each lane, all of them together cost d.
bool suit_dot_products(const Matrix& centers) {
  const double cost = centers.rows() * (centers.cols() / 8 + 4);
  return centers.cols() > 16 && centers.rows() < kernel::slot_run &&
         cost / centers.cols() < tuning::dot_products;
}

// Halves the members along their principal axis, at a multiple of `size`, until one group is left.
void bisect(const Matrix& centers, std::span<Label> members, Index size) {
  const Index count = std::ssize(members);
  if (count <= size) return;
  const Matrix points = centers(members, Eigen::all);
  const Vector scores = (points.rowwise() - points.row(0)) * principal_axes(points, 1, /*steps=*/5);
  std::vector<std::pair<double, Label>> ranked(count);
  for (Index at = 0; at < count; ++at) ranked[at] = {scores[at], members[at]};
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, members.begin(), [](auto entry) { return entry.second; });
  const Index half = divide_up(count, size) / 2 * size;
  fork_join(points.size() > light_block, [&](Index side) {
    bisect(centers, side ? members.subspan(half) : members.first(half), size);
  });
}

}  // namespace

// A larger group would leave a key too few bits for the distance.
SlotLayout SlotLayout::in_order(const Matrix& centers) {
  SlotLayout layout = evenly(centers.rows(), divide_up(centers.rows(), 256));
  layout.few = are_few(centers);
  layout.dot_products = suit_dot_products(centers);
  return layout;
}

SlotLayout SlotLayout::grouped(const Matrix& centers) {
  if (are_few(centers) || suit_dot_products(centers)) return in_order(centers);
  // A group must hold enough arithmetic to repay a visit, and the bounds must not dwarf the rows.
  const Index dimensions = centers.cols();
  const Index least_size = kernel::slot_run * divide_up(32, dimensions + 4);
  const Index most_groups = std::clamp<Index>(2 * dimensions, 16, 256);
  SlotLayout layout =
      evenly(centers.rows(), std::min(divide_up(centers.rows(), least_size), most_groups));
  // The products of longer rows could overflow.
  layout.quantized = layout.groups > 1 && dimensions >= 64 && dimensions < 1 << 19 &&
                     centers.rows() >= tuning::quantized_centers;
  bisect(centers, layout.center_at, layout.group_size);
  for (std::int32_t slot = 0; slot < centers.rows(); ++slot) {
    layout.slot_of[layout.center_at[slot]] = slot;
  }
  return layout;
}

}  // namespace bosket
