#include "partition/slot_layout.hpp"

#include <algorithm>
#include <numeric>

#include "base/job.hpp"
#include "kernels/nearest_center.hpp"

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
         centers.rows() * (centers.cols() + 5) <= 256;
}

// Each centre then costs an eighth of a full vector of them, and a sum across the lanes.
bool go_lengthwise(const Matrix& centers) {
  return centers.cols() > 16 && centers.rows() * (centers.cols() / 8 + 4) <= centers.cols();
}

// Halves the members along their principal axis, at a multiple of `size`, until one group is left.
void bisect(const Matrix& centers, std::span<Label> members, Index size) {
  const Index count = std::ssize(members);
  if (count <= size) return;
  checkpoint();
  Matrix centred(count, centers.cols());
  for (Index at = 0; at < count; ++at) centred.row(at) = centers.row(members[at]);
  centred.rowwise() -= centred.colwise().mean().eval();
  if (const double largest = centred.cwiseAbs().maxCoeff(); largest > 0) centred /= largest;

  Index farthest;
  centred.rowwise().squaredNorm().maxCoeff(&farthest);
  Vector scores = Vector::Unit(count, farthest);
  for (int step = 0; step < 5; ++step) {
    scores = (centred * (centred.transpose() * scores)).normalized();
  }

  std::vector<std::pair<double, Label>> ranked(count);
  for (Index at = 0; at < count; ++at) ranked[at] = {scores[at], members[at]};
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, members.begin(), [](auto entry) { return entry.second; });
  const Index half = divide_up(count, size) / 2 * size;
  bisect(centers, members.first(half), size);
  bisect(centers, members.subspan(half), size);
}

}  // namespace

// A larger group would leave a key too few bits for the distance.
SlotLayout SlotLayout::in_order(const Matrix& centers) {
  SlotLayout layout = evenly(centers.rows(), divide_up(centers.rows(), 256));
  layout.few = are_few(centers);
  layout.lengthwise = go_lengthwise(centers);
  return layout;
}

SlotLayout SlotLayout::grouped(const Matrix& centers) {
  if (are_few(centers) || go_lengthwise(centers)) return in_order(centers);
  // A group must hold enough arithmetic to repay a visit, and the bounds must not dwarf the rows.
  const Index dimensions = centers.cols();
  const Index least_size = kernel::slot_run * divide_up(32, dimensions + 4);
  const Index most_groups = std::clamp<Index>(2 * dimensions, 16, 256);
  SlotLayout layout =
      evenly(centers.rows(), std::min(divide_up(centers.rows(), least_size), most_groups));
  bisect(centers, layout.center_at, layout.group_size);
  for (std::int32_t slot = 0; slot < centers.rows(); ++slot) {
    layout.slot_of[layout.center_at[slot]] = slot;
  }
  return layout;
}

}  // namespace bosket
