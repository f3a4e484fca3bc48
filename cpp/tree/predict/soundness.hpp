#pragma once

#include "tree/tree.hpp"

namespace bosket {

// Whether prediction can read the tree safely, for rows of so many columns.
bool is_sound(const TreeView& tree, Index columns);

}  // namespace bosket
