// Checks and shapes of the random ops, and the factories that fill a new tensor.
#include "ops/random.h"

#include <cmath>
#include <limits>

#include "generated/factories.h"
#include "generated/random.h"

namespace glass {
namespace {

void check_floating(const Tensor& tensor) {
  if (!is_floating(tensor.dtype())) fail_unsupported(tensor.dtype());
}

void check_real(const Tensor& tensor) {
  if (is_complex(tensor.dtype())) fail_unsupported(tensor.dtype());
}

void check_positive(const char* name, double value) {
  check(value > 0, "expects {} > 0, but it is {}", name, value);
}

void check_std(double std) { check(std >= 0, "expects std >= 0.0, but it is {}", std); }

// The bits of a floating dtype's significand, with the hidden one.
int precision_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::Float16 ? 11 : 8;
  return dtype == DType::Float32 ? 24 : 53;
}

double largest_float(DType dtype) {
  if (is_half(dtype)) return dtype == DType::Float16 ? 0x1.ffcp15 : 0x1.fep127;
  if (dtype == DType::Float32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

// The integers that a dtype holds without a gap, as far as int64 reaches.
struct Countable {
  int64_t lowest;
  int64_t highest;
};

Countable countable(DType dtype) {
  if (is_floating(dtype)) {
    const int64_t limit = int64_t{1} << precision_of(dtype);
    return {-limit, limit};
  }
  return visit_real(dtype, [&]<class T>() -> Countable {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, uint64_t>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    }
    return {0, INT64_MAX};
  });
}

int64_t rounded_to(DType dtype, int64_t integer) {
  int64_t element = 0;
  Scalar(integer).store(&element, dtype);
  return Scalar::load(&element, dtype).to<int64_t>();
}

// The distance between neighbouring floats around `integer`.
int64_t spacing(DType dtype, int64_t integer) {
  const int exponent = std::ilogb(static_cast<double>(integer)) + 1 - precision_of(dtype);
  return exponent > 0 ? int64_t{1} << exponent : 1;
}

}  // namespace

IntegerRange integer_range(DType dtype, int64_t from, std::optional<int64_t> to) {
  const auto [lowest, highest] = countable(dtype);
  check(!to || from < *to, "expects 'from' to be less than 'to', but they are {} and {}", from,
        to.value_or(0));
  int64_t last = to ? *to - 1 : highest;
  const bool is_exact = from >= lowest && last <= highest;
  const bool fits = is_floating(dtype) ? static_cast<double>(last) <= largest_float(dtype) &&
                                             static_cast<double>(from) >= -largest_float(dtype)
                                       : is_exact;
  check(fits, "the range from {} to {} is out of bounds for {}", from, last, dtype);
  if (!is_exact && from <= last && from < INT64_MAX) {
    if (const int64_t near = rounded_to(dtype, from + 1); near < from) {
      from = near + spacing(dtype, from + 1);
    }
    if (const int64_t near = rounded_to(dtype, last); near > last) {
      last = near - spacing(dtype, last) - 1;
    }
  }
  check(from <= last, "{} holds no integer of this range, which starts at {}", dtype, from);
  return {from, static_cast<uint64_t>(last) - static_cast<uint64_t>(from) + 1};
}

namespace shape {

void uniform(const Tensor& input, double from, double to, Generator* /*generator*/) {
  check_floating(input);
  check(from <= to, "expects a range [from, to), but from is {} and to is {}", from, to);
  const double largest = largest_float(input.dtype());
  check(from >= -largest && to <= largest && to - from <= largest,
        "the range from {} to {} is out of bounds for {}", from, to, input.dtype());
}

void normal(const Tensor& input, double /*mean*/, double std, Generator* /*generator*/) {
  check_floating(input);
  check_std(std);
}

void log_normal(const Tensor& input, double /*mean*/, double std, Generator* /*generator*/) {
  check_floating(input);
  check_positive("std", std);
}

void exponential(const Tensor& input, double lambd, Generator* /*generator*/) {
  check(is_floating(input.dtype()), "needs a floating dtype, not {}", input.dtype());
  check_positive("lambd", lambd);
}

void cauchy(const Tensor& input, double /*median*/, double sigma, Generator* /*generator*/) {
  check(is_floating(input.dtype()), "needs a floating dtype, not {}", input.dtype());
  check_positive("sigma", sigma);
}

void geometric(const Tensor& input, double p, Generator* /*generator*/) {
  if (input.dtype() == DType::Bool || is_complex(input.dtype())) fail_unsupported(input.dtype());
  check(p > 0 && p < 1, "expects p to be in (0, 1), but it is {}", p);
}

void integers(const Tensor& input, int64_t from, std::optional<int64_t> to,
              Generator* /*generator*/) {
  integer_range(input.dtype(), from, to);
  const auto [lowest, highest] = countable(input.dtype());
  if (from < lowest || (to && *to - 1 > highest)) {
    host.warn(format_facts("{} counts exactly only from {} to {}, so the draws will be uneven",
                           {input.dtype(), lowest, highest}));
  }
}

void integers_below(const Tensor& input, int64_t to, Generator* generator) {
  integers(input, 0, to, generator);
}

void any_integers(const Tensor& input, Generator* /*generator*/) {
  if (is_wide_unsigned(input.dtype())) fail_unsupported(input.dtype());
  check_real(input);
}

void bernoulli(const Tensor& input, double p, Generator* /*generator*/) {
  check_real(input);
  check(p >= 0 && p <= 1, "expects p to be in [0, 1], but it is {}", p);
}

void bernoulli_each(const Tensor& input, const Tensor& p, Generator* /*generator*/) {
  check_real(input);
  check_floating(p);
  check(is_expandable(p.sizes(), input.sizes()),
        "probabilities of shape {} do not broadcast to shape {}", p.sizes(), input.sizes());
}

TensorSpec bernoulli_of(const Tensor& input, Generator* /*generator*/) {
  check_floating(input);
  return {input.sizes(), input.dtype()};
}

TensorSpec normal_each(const Tensor& mean, const Tensor& std, Generator* /*generator*/) {
  check_floating(mean);
  check_real(std);
  return {broadcast_sizes(mean.sizes(), std.sizes()), mean.dtype()};
}

TensorSpec normal_with_means(const Tensor& mean, double std, Generator* generator) {
  normal(mean, 0, std, generator);
  return {mean.sizes(), mean.dtype()};
}

TensorSpec normal_with_stds(double /*mean*/, const Tensor& std, Generator* /*generator*/) {
  check_floating(std);
  return {std.sizes(), std.dtype()};
}

TensorSpec randperm(int64_t n, Generator* /*generator*/, std::optional<DType> dtype,
                    std::optional<Device> /*device*/) {
  const DType type = dtype.value_or(DType::Int64);
  if (type == DType::Bool) fail_unsupported(type);
  check(n >= 0, "n must not be negative, but it is {}", n);
  check(n - 1 <= countable(type).highest, "{} cannot count to {}", type, n - 1);
  return {{n}, type};
}

TensorSpec multinomial(const Tensor& input, int64_t num_samples, bool replacement,
                       Generator* /*generator*/) {
  check(input.dim() == 1 || input.dim() == 2,
        "the weights must have 1 or 2 dimensions, but their shape is {}", input.sizes());
  check(is_floating(input.dtype()), "the weights must be floating, not {}", input.dtype());
  check(num_samples > 0, "num_samples must be positive, but it is {}", num_samples);
  const int64_t categories = input.size(-1);
  check(categories > 0, "weights of shape {} leave nothing to draw from", input.sizes());
  check(replacement || num_samples <= categories,
        "cannot draw {} samples from {} categories without replacement", num_samples, categories);
  Dims sizes(input.sizes());
  sizes.back() = num_samples;
  return {sizes, DType::Int64};
}

}  // namespace shape

namespace composite {

Tensor bernoulli_like(const Tensor& input, double p, Generator* generator) {
  const Tensor result =
      ops::empty_like(input, std::nullopt, std::nullopt, MemoryFormat::Contiguous);
  return ops::bernoulli_(result, p, generator);
}

Tensor normal(double mean, double std, IntList size, Generator* generator,
              std::optional<DType> dtype, std::optional<Device> device) {
  return ops::normal_(ops::empty(size, dtype, device), mean, std, generator);
}

Tensor rand(IntList size, Generator* generator, std::optional<DType> dtype,
            std::optional<Device> device) {
  return ops::uniform_(ops::empty(size, dtype, device), 0, 1, generator);
}

Tensor randn(IntList size, Generator* generator, std::optional<DType> dtype,
             std::optional<Device> device) {
  return normal(0, 1, size, generator, dtype, device);
}

Tensor randint(int64_t low, int64_t high, IntList size, Generator* generator,
               std::optional<DType> dtype, std::optional<Device> device) {
  return ops::random_(ops::empty(size, dtype.value_or(DType::Int64), device), low, high, generator);
}

Tensor randint_below(int64_t high, IntList size, Generator* generator, std::optional<DType> dtype,
                     std::optional<Device> device) {
  return randint(0, high, size, generator, dtype, device);
}

Tensor rand_like(const Tensor& input, Generator* generator, std::optional<DType> dtype,
                 std::optional<Device> device, std::optional<MemoryFormat> memory_format) {
  return ops::uniform_(ops::empty_like(input, dtype, device, memory_format), 0, 1, generator);
}

Tensor randn_like(const Tensor& input, Generator* generator, std::optional<DType> dtype,
                  std::optional<Device> device, std::optional<MemoryFormat> memory_format) {
  return ops::normal_(ops::empty_like(input, dtype, device, memory_format), 0, 1, generator);
}

Tensor randint_like(const Tensor& input, int64_t low, int64_t high, Generator* generator,
                    std::optional<DType> dtype, std::optional<Device> device,
                    std::optional<MemoryFormat> memory_format) {
  return ops::random_(ops::empty_like(input, dtype, device, memory_format), low, high, generator);
}

Tensor randint_below_like(const Tensor& input, int64_t high, Generator* generator,
                          std::optional<DType> dtype, std::optional<Device> device,
                          std::optional<MemoryFormat> memory_format) {
  return randint_like(input, 0, high, generator, dtype, device, memory_format);
}

}  // namespace composite
}  // namespace glass
