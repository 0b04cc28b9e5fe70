// Measures the machine's float32 multiply-add peak and its memory bandwidth, and prints them as
// JSON. It shares no code with the kernels. run.py builds it for the widest instruction set and
// passes it the number of threads.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

// `chains` independent sums are enough to keep every multiply-add unit busy, and fit in registers.
#if defined(__AVX512F__)
constexpr int lanes = 16, chains = 24;
#elif defined(__AVX__)
constexpr int lanes = 8, chains = 12;
#elif defined(__aarch64__)
constexpr int lanes = 4, chains = 24;
#else
constexpr int lanes = 4, chains = 12;
#endif
using Floats = float __attribute__((vector_size(lanes * sizeof(float))));

constexpr long multiply_add_rounds = 5'000'000;
// Far more than any cache holds.
constexpr long buffer_bytes = 1L << 30;

// Results pass through a volatile, so that the compiler cannot drop the work.
void keep(Floats value) {
  for (int lane = 0; lane < lanes; ++lane) {
    [[maybe_unused]] const volatile float kept = value[lane];
  }
}

void multiply_and_add() {
  const volatile float unknown = 0.5F;
  const Floats factor = unknown + Floats{};
  Floats sums[chains];
#pragma GCC unroll 24
  for (int chain = 0; chain < chains; ++chain) sums[chain] = factor * static_cast<float>(chain);
  for (long round = 0; round < multiply_add_rounds; ++round) {
#pragma GCC unroll 24
    for (Floats& sum : sums) sum = sum * factor + factor;
  }
#pragma GCC unroll 24
  for (const Floats sum : sums) keep(sum);
}

// One core needs several streams at once to draw all the bandwidth that it can.
void read(const std::vector<Floats>& buffer) {
  constexpr int streams = 4;
  const size_t length = buffer.size() / streams;
  Floats sums[streams] = {};
  for (size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
    for (int stream = 0; stream < streams; ++stream) sums[stream] += buffer[stream * length + i];
  }
  keep(sums[0] + sums[1] + sums[2] + sums[3]);
}

// The shortest time in which all the threads finish `work(thread)`.
template <class Work>
double best_seconds(int threads, int tries, const Work& work) {
  double best = 1e9;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> running;
    running.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
    for (std::thread& thread : running) thread.join();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  return best;
}

}  // namespace

int main(int argument_count, char** arguments) {
  const int threads = argument_count > 1
                          ? std::max(static_cast<int>(std::strtol(arguments[1], nullptr, 10)), 1)
                          : 1;
  const double flops = 2.0 * lanes * chains * multiply_add_rounds * threads;
  const double compute_seconds = best_seconds(threads, 15, [](int) { multiply_and_add(); });

  // Each thread fills its own buffer, which places it in that thread's nearest memory.
  std::vector<std::vector<Floats>> buffers(threads);
  const size_t length = buffer_bytes / threads / sizeof(Floats);
  best_seconds(threads, 1, [&](int thread) { buffers[thread].assign(length, 1.0F + Floats{}); });
  const double read_seconds = best_seconds(threads, 5, [&](int thread) { read(buffers[thread]); });

  std::printf("{\"flops_per_second\": %.0f, \"bytes_per_second\": %.0f}\n", flops / compute_seconds,
              buffer_bytes / read_seconds);
}
