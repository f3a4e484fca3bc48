#include "runtime/system.hpp"

#include <cmath>
#include <cstdint>
#include <memory>
#include <stdexcept>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#endif

namespace bosket {

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, memory, bytes)) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

#ifdef _WIN32

void after_fork(void (*)()) {}

void* load_symbol(const std::string& library, const char* name) {
  std::wstring path(library.size() + 1, L'\0');  // UTF-16 takes no more units than UTF-8
  MultiByteToWideChar(CP_UTF8, 0, library.c_str(), -1, path.data(), int(path.size()));
  const HMODULE handle = LoadLibraryW(path.c_str());
  if (const FARPROC symbol = handle ? GetProcAddress(handle, name) : nullptr)
    return reinterpret_cast<void*>(symbol);
  const DWORD error = GetLastError();
  throw std::runtime_error(library + ": Windows error " + std::to_string(error));
}

double log_gamma(double x) { return std::lgamma(x); }  // Microsoft's has no such global

#else

void after_fork(void (*reset)()) { pthread_atfork(nullptr, nullptr, reset); }

void* load_symbol(const std::string& library, const char* name) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (void* symbol = handle ? dlsym(handle, name) : nullptr) return symbol;
  throw std::runtime_error(dlerror());
}

double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

#endif

#ifdef __x86_64__
namespace {

struct Registers {
  std::uint32_t eax, ebx, ecx, edx;
};

// __builtin_cpu_supports needs a run-time library that clang-cl does not link.
Registers cpuid(std::uint32_t leaf) {
  Registers out;
  __asm__("cpuid" : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx) : "a"(leaf), "c"(0));
  return out;
}

// The kinds of register that the system saves when it switches threads. Faults without OSXSAVE.
std::uint32_t saved_state() {
  std::uint32_t low;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

bool has(std::uint32_t word, auto... bits) { return ((word >> bits & 1) && ...); }

}  // namespace

std::vector<std::string> supported_levels() {
  constexpr int fma = 12, movbe = 22, osxsave = 27, avx = 28, f16c = 29;
  constexpr int bmi = 3, avx2 = 5, bmi2 = 8;
  constexpr int avx512f = 16, avx512dq = 17, avx512cd = 28, avx512bw = 30, avx512vl = 31;
  constexpr int xmm = 1, ymm = 2, opmask = 5, upper_zmm = 6, further_zmm = 7;
  if (cpuid(0).eax < 7 || !has(cpuid(1).ecx, fma, movbe, osxsave, avx, f16c)) return {"baseline"};
  const std::uint32_t extended = cpuid(7).ebx, state = saved_state();
  if (!has(extended, bmi, avx2, bmi2) || !has(state, xmm, ymm)) return {"baseline"};
  if (!has(extended, avx512f, avx512dq, avx512cd, avx512bw, avx512vl) ||
      !has(state, opmask, upper_zmm, further_zmm)) {
    return {"baseline", "v3"};
  }
  return {"baseline", "v3", "v4"};
}
#else
std::vector<std::string> supported_levels() { return {"baseline"}; }
#endif

}  // namespace bosket
