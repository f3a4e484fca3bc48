#include "runtime/system.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <cmath>
#include <memory>
#include <stdexcept>

namespace bosket {

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, memory, bytes)) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

void after_fork(void (*reset)()) { pthread_atfork(nullptr, nullptr, reset); }

std::vector<std::string> supported_levels() {
#if defined(__x86_64__)
#define HAS __builtin_cpu_supports
  if (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2")) {
    if (HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") &&
        HAS("avx512vl")) {
      return {"baseline", "v3", "v4"};
    }
    return {"baseline", "v3"};
  }
#endif
  return {"baseline"};
}

void* load_symbol(const std::string& library, const char* name) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (void* symbol = handle ? dlsym(handle, name) : nullptr) return symbol;
  throw std::runtime_error(dlerror());
}

double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

}  // namespace bosket
