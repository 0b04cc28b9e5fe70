// Cuts dropout into pieces, each with a key of its own. See Note [A mask made from a key].
#include "generated/dropout.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/fill_in_order.h"
#include "cpu/random.h"
#include "cpu/vectorized/dropout.h"

namespace glass::cpu {
namespace {

constexpr int64_t piece_length = 4096;

// Output number `piece` of the SplitMix64 generator that starts at `key`.
uint64_t key_of_piece(uint64_t key, uint64_t piece) {
  uint64_t bits = key + (piece + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

void keyed_dropout(const Tensor& result, const Tensor& input, const Tensor& key, double p,
                   IntList /*strides*/) {
  const bool lines_up = input.strides() == result.strides();
  if (!lines_up) copy_elements(result, input);
  const uint64_t first_key = *key.data<uint64_t>();
  const auto threshold = static_cast<uint32_t>(p * 0x1p32);
  const int64_t count = result.numel();
  visit_float(result.dtype(), [&]<class T>() {
    const auto loop = with_isa_for<T>([]<Isa isa>() { return &DropoutLoop<isa, T>::run; });
    const T* source = (lines_up ? input : result).template data<T>();
    const T scale = 1 / static_cast<T>(1 - p);
    const int64_t pieces = divide_up(count, piece_length);
    parallel_for(pieces, grain_for(piece_length), [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece) {
        const int64_t start = piece * piece_length;
        loop(result.data<T>() + start, source + start, std::min(piece_length, count - start),
             key_of_piece(first_key, piece), threshold, scale);
      }
    });
  });
}

void rrelu_slopes(const Tensor& result, const Tensor& input, double lower, double upper,
                  Generator* generator) {
  const Tensor values = contiguous(input, DType::Float64);
  const double* value = values.data<double>();
  const Generator::Lock stream(generator);
  fill_one_by_one<double>(
      result, [&] { return *value++ <= 0 ? lower + unit_double(*stream) * (upper - lower) : 1; });
}

}  // namespace glass::cpu
