// Random fills.
//
// Note [The same draws as PyTorch]
// A seed gives PyTorch's numbers only if every op takes the same words from the stream and gives
// them to the same elements. So the choices here between 32 and 64 bits, and between methods, are
// part of each op's meaning. Elements are filled in the order of their memory.
#include "cpu/random.h"

#include <cmath>
#include <numbers>

#include "cpu/fill_in_order.h"
#include "cpu/vectorized/random.h"
#include "generated/random.h"
#include "ops/random.h"

namespace glass::cpu {
namespace {

void draw_uniform(RandomStream& stream, float* target, int64_t count, float from, float to) {
  uint32_t words[fill_batch];
  for (int64_t start = 0; start < count; start += fill_batch) {
    const int64_t length = std::min(fill_batch, count - start);
    stream.fill(words, length);
    with_isa([&]<Isa isa>() {
      RandomLoops<isa, float>::uniform(words, target + start, length, from, to);
    });
  }
}

void draw_units(RandomStream& stream, float* target, int64_t count) {
  draw_uniform(stream, target, count, 0, 1);
}
void draw_units(RandomStream& stream, double* target, int64_t count) {
  unit_doubles(stream, target, count);
}

// Fills `target` with `transform(u)`, where u is a double in [0, 1).
template <class Transform>
void fill_from_units(const Tensor& target, Generator* generator, Transform transform) {
  const Generator::Lock stream(generator);
  fill_in_order<double>(target, [&](double* values, int64_t count) {
    unit_doubles(*stream, values, count);
    for (int64_t i = 0; i < count; ++i) values[i] = transform(values[i]);
  });
}

// 1 if `unit` is below `chance`, or else 0, without a branch that could never be predicted.
template <class T>
T one_if_below(T unit, T chance) {
  return T{0.5} - std::copysign(T{0.5}, unit - chance);
}

// Draws `drawn` numbers, and makes whole blocks of them normal. If that leaves a tail, the last
// block's worth of `values` is drawn afresh.
template <class T>
void draw_normal_blocks(RandomStream& stream, T* values, int64_t count, int64_t drawn, T mean,
                        T std) {
  const auto transform = [&](T* first, int64_t blocks) {
    with_isa_for<T>([&]<Isa isa>() { RandomLoops<isa, T>::normal(first, blocks, mean, std); });
  };
  draw_units(stream, values, drawn);
  parallel_for(count / normal_block, grain_for(4 * normal_block), [&](int64_t begin, int64_t end) {
    transform(values + begin * normal_block, end - begin);
  });
  if (count % normal_block == 0) return;
  draw_units(stream, values + count - normal_block, normal_block);
  transform(values + count - normal_block, 1);
}

void fill_integers(const Tensor& target, IntegerRange range, bool needs_64_bits,
                   Generator* generator) {
  const Generator::Lock stream(generator);
  const auto first = static_cast<uint64_t>(range.first);
  if (needs_64_bits) {
    return fill_in_order<int64_t>(target, [&](int64_t* values, int64_t count) {
      uint32_t words[2 * fill_batch];
      stream->fill(words, 2 * count);
      for (int64_t i = 0; i < count; ++i) {
        const uint64_t draw = uint64_t{words[2 * i]} << 32 | words[2 * i + 1];
        values[i] = static_cast<int64_t>(range.count == 0 ? draw : first + draw % range.count);
      }
    });
  }
  // Two products give the exact remainder without a division (Lemire, Kaser and Kurz, 2019).
  const uint64_t reciprocal = UINT64_MAX / range.count + 1;
  fill_in_order<int64_t>(target, [&](int64_t* values, int64_t count) {
    uint32_t words[fill_batch];
    stream->fill(words, count);
    const IntegerRange own = range;  // a copy that the stores below cannot change
    for (int64_t i = 0; i < count; ++i) {
      const __uint128_t fraction = reciprocal * words[i];
      values[i] = own.first + static_cast<int64_t>(fraction * own.count >> 64);
    }
  });
}

// result = result * std + mean. `mean` and `std` broadcast.
void scale_and_shift(const Tensor& result, const Tensor& std, const Tensor& mean) {
  visit_float(compute_dtype(result.dtype()), [&]<class T>() {
    const Tensor values = converted(result, compute_dtype(result.dtype()));
    const Tensor scales = converted(std, values.dtype());
    const Tensor shifts = converted(mean, values.dtype());
    StridedLoop(values.sizes(), {values, scales, shifts})
        .run([](char* const* data, const int64_t* steps, int64_t count) {
          for (int64_t i = 0; i < count; ++i) {
            const auto at = [&](int k) -> T& {
              return *reinterpret_cast<T*>(data[k] + i * steps[k]);
            };
            at(0) = at(0) * at(1) + at(2);
          }
        });
    if (!values.is(result)) copy_elements(result, values);
  });
}

}  // namespace

void unit_doubles(RandomStream& stream, double* target, int64_t count) {
  uint32_t words[2 * fill_batch];
  for (int64_t start = 0; start < count; start += fill_batch) {
    const int64_t length = std::min(fill_batch, count - start);
    stream.fill(words, 2 * length);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t bits = int64_t{words[2 * i] & 0x1fffff} << 32 | words[2 * i + 1];
      target[start + i] = static_cast<double>(bits) * 0x1p-53;
    }
  }
}

double standard_normal(RandomStream& stream) {
  if (stream.spare_normal) return *std::exchange(stream.spare_normal, std::nullopt);
  const double angle = 2 * std::numbers::pi * unit_double(stream);
  const double radius = std::sqrt(-2 * std::log1p(-unit_double(stream)));
  stream.spare_normal = radius * std::sin(angle);
  return radius * std::cos(angle);
}

void uniform(const Tensor& input, double from, double to, Generator* generator) {
  if (input.dtype() == DType::Float64) {
    return fill_from_units(input, generator, [&](double unit) {
      const double value = from == 0 ? unit * to : std::fma(unit, to - from, from);
      return value == to ? from : value;
    });
  }
  const Generator::Lock stream(generator);
  const DType dtype = input.dtype();
  const double end = rounded_to(dtype, to);
  fill_in_order<float>(input, [&](float* values, int64_t count) {
    draw_uniform(*stream, values, count, static_cast<float>(from), static_cast<float>(to));
    if (!is_half(dtype)) return;
    for (int64_t i = 0; i < count; ++i) {
      if (rounded_to(dtype, values[i]) == end) values[i] = static_cast<float>(from);
    }
  });
}

void normal(const Tensor& input, double mean, double std, Generator* generator) {
  const Generator::Lock stream(generator);
  const int64_t count = input.numel();
  if (count < normal_block || !input.is_contiguous()) {
    return fill_one_by_one<double>(input,
                                   [&] { return std::fma(standard_normal(*stream), std, mean); });
  }
  const bool widens = is_half(input.dtype());
  const Tensor values = widens ? Tensor::empty(input.sizes(), DType::Float32) : input;
  visit_float(values.dtype(), [&]<class T>() {
    const int64_t drawn = widens ? count - count % normal_block : count;
    draw_normal_blocks(*stream, values.data<T>(), count, drawn, static_cast<T>(mean),
                       static_cast<T>(std));
  });
  if (widens) copy_elements(input, values);
}

void normal_each(const Tensor& result, const Tensor& mean, const Tensor& std,
                 Generator* generator) {
  const Tensor deviations = contiguous(std, DType::Float64);
  for (const double value : Span(deviations.data<double>(), deviations.numel())) {
    check(value >= 0, "expects all elements of std >= 0.0, but one is {}", value);
  }
  normal(result, 0, 1, generator);
  scale_and_shift(result, std, mean);
}

void normal_with_means(const Tensor& result, const Tensor& mean, double std, Generator* generator) {
  normal_each(result, mean, Tensor::scalar(std, DType::Float64), generator);
}

void normal_with_stds(const Tensor& result, double mean, const Tensor& std, Generator* generator) {
  normal_each(result, Tensor::scalar(mean, DType::Float64), std, generator);
}

void log_normal(const Tensor& input, double mean, double std, Generator* generator) {
  const Generator::Lock stream(generator);
  fill_one_by_one<double>(input,
                          [&] { return std::exp(std::fma(standard_normal(*stream), std, mean)); });
}

void exponential(const Tensor& input, double lambd, Generator* generator) {
  fill_from_units(input, generator, [&](double unit) { return -1 / lambd * std::log1p(-unit); });
}

void cauchy(const Tensor& input, double median, double sigma, Generator* generator) {
  fill_from_units(input, generator, [&](double unit) {
    return median + sigma * std::tan(std::numbers::pi * (unit - 0.5));
  });
}

void geometric(const Tensor& input, double p, Generator* generator) {
  const double log_of_failure = std::log1p(-p);
  fill_from_units(input, generator,
                  [&](double unit) { return std::ceil(std::log(unit) / log_of_failure); });
}

void integers(const Tensor& input, int64_t from, std::optional<int64_t> to, Generator* generator) {
  const IntegerRange range = integer_range(input.dtype(), from, to);
  // The remainder of 32 bits by a large number would be visibly uneven.
  fill_integers(input, range, range.count == 0 || range.count >= 1 << 28, generator);
}

void integers_below(const Tensor& input, int64_t to, Generator* generator) {
  integers(input, 0, to, generator);
}

void any_integers(const Tensor& input, Generator* generator) {
  const IntegerRange range = integer_range(input.dtype(), 0, std::nullopt);
  fill_integers(input, range, input.element_size() == 8, generator);
}

void bernoulli(const Tensor& input, double p, Generator* generator) {
  fill_from_units(input, generator, [&](double unit) { return one_if_below(unit, p); });
}

void bernoulli_each(const Tensor& input, const Tensor& p, Generator* generator) {
  visit_float(compute_dtype(p.dtype()), [&]<class T>() {
    const Tensor chances = Tensor::empty(TensorSpec::like(input, compute_dtype(p.dtype())));
    copy_elements(chances, p);
    const T* chance = chances.data<T>();
    for (const T value : Span(chance, chances.numel())) {
      check(value >= 0 && value <= 1, "expects probabilities in [0, 1], but one is {}",
            static_cast<double>(value));
    }
    const Generator::Lock stream(generator);
    fill_in_order<T>(input, [&](T* values, int64_t count) {
      draw_units(*stream, values, count);
      for (int64_t i = 0; i < count; ++i) values[i] = one_if_below(values[i], *chance++);
    });
  });
}

// The shuffle of Fisher and Yates.
void randperm(const Tensor& result, int64_t n, Generator* generator, std::optional<DType> /*dtype*/,
              std::optional<Device> /*device*/) {
  const Tensor order = result.dtype() == DType::Int64 ? result : Tensor::empty({n}, DType::Int64);
  auto* items = order.data<int64_t>();
  for (int64_t i = 0; i < n; ++i) items[i] = i;
  const Generator::Lock stream(generator);
  if (n >= UINT32_MAX / 20) {
    for (int64_t i = 0; i < n - 1; ++i) {
      std::swap(items[i], items[i + stream->next64() % static_cast<uint64_t>(n - i)]);
    }
  } else {
    uint32_t words[fill_batch];
    for (int64_t i = 0; i < n - 1; ++i) {
      if (i % fill_batch == 0) stream->fill(words, std::min(fill_batch, n - 1 - i));
      std::swap(items[i], items[i + words[i % fill_batch] % static_cast<uint32_t>(n - i)]);
    }
  }
  if (!order.is(result)) copy_elements(result, order);
}

}  // namespace glass::cpu
