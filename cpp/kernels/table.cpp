#include "kernels/table.hpp"

#ifdef _WIN32
#define EXPORTED [[gnu::dllexport]]
#else
#define EXPORTED [[gnu::visibility("default")]]
#endif

extern "C" EXPORTED const bosket::Kernels* bosket_kernels() {
  static constexpr bosket::Kernels table;
  return &table;
}
