// The Fourier transforms in terms of three primitives, and those primitives' shapes and gradients.
#include "ops/fft.h"

#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/fft.h"
#include "generated/padding.h"
#include "generated/ranges.h"
#include "generated/shaping.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {
namespace {

using Count = std::optional<int64_t>;
using List = std::optional<IntList>;
using Norm = std::optional<std::string_view>;

// A real signal's spectrum mirrors itself, so this many of its frequencies say everything.
int64_t half_of(int64_t length) { return length / 2 + 1; }

void check_length(int64_t length) {
  check(length > 0, "Invalid number of data points ({}) specified", length);
}

// Checks the arguments of a primitive, and returns the last of the transformed dimensions.
int64_t check_transform(const Tensor& input, IntList dim, int64_t scaling) {
  const DType part = real_dtype(input.dtype());
  check(part == DType::Float32 || part == DType::Float64,
        "Unsupported dtype {}; convert the tensor with float() first", input.dtype());
  check(scaling >= unscaled && scaling <= by_size, "there is no scaling {}", scaling);
  check(!dim.empty(), "must transform at least one dimension");
  for (const int64_t each : dim) check_length(input.size(each));
  wrap_dims(dim, input.dim());
  return wrap_dim(dim.back(), input.dim());
}

// What the user asked of a transform, with the defaults filled in.
class Request {
 public:
  Request(const Tensor& input, List lengths, List dims, Norm norm, bool forward)
      : input_(is_differentiable(input.dtype()) ? input : ops::to(input, default_dtype())),
        forward_(forward) {
    const std::string_view mode = norm.value_or("backward");
    check(mode == "backward" || mode == "forward" || mode == "ortho",
          "Invalid normalization mode '{}'; it must be backward, forward or ortho", mode);
    if (mode == "ortho") scaling_ = by_root_of_size;
    if (mode == (forward ? "forward" : "backward")) scaling_ = by_size;
    choose_dims(lengths, dims);
  }
  Request(const Tensor& input, Count length, int64_t dim, Norm norm, bool forward)
      : Request(input, IntList(Dims{length.value_or(-1)}), IntList(&dim, 1), norm, forward) {
    check_length(length.value_or(1));
  }

  Tensor to_complex() const {
    if (dims_.empty()) return ops::to(input_, complex_dtype(input_.dtype()), false, /*copy=*/true);
    return ops::_fft_to_complex(resized(input_, lengths_), dims_, scaling_, forward_);
  }

  Tensor to_half() const {
    check(!is_complex(input_.dtype()), "expects a real input tensor, but got {}", input_.dtype());
    return ops::_fft_to_half(resized(input_, lengths_), dims_, scaling_, forward_);
  }

  Tensor to_real() const {
    check(!dims_.empty(), "must transform at least one dimension");
    if (is_half(input_.dtype())) check_transform(input_, dims_, scaling_);
    Dims lengths = lengths_;
    const int64_t length =
        lengths.back() == -1 ? 2 * (input_.size(dims_.back()) - 1) : lengths.back();
    check_length(length);
    lengths.back() = half_of(length);
    const Tensor half = ops::to(resized(input_, lengths), complex_dtype(input_.dtype()));
    return ops::_fft_to_real(half, dims_, scaling_, forward_, length);
  }

 private:
  void choose_dims(List lengths, List dims) {
    const int64_t rank = input_.dim();
    if (dims) {
      for (const int64_t dim : *dims) {
        check(rank > 0, ErrorKind::Index, "Dimension specified as {} but tensor has no dimensions",
              dim);
        dims_.push_back(wrap_dim(dim, rank));
      }
      wrap_dims(dims_, rank);
    } else {
      const int64_t count = lengths ? lengths->size() : rank;
      check(count <= rank, "s has {} lengths, but the input has only {} dimensions", count, rank);
      for (int64_t dim = rank - count; dim < rank; ++dim) dims_.push_back(dim);
    }
    lengths_ = lengths ? Dims(*lengths) : Dims(dims_.size(), -1);
    check(lengths_.size() == dims_.size(), "s {} and dim {} must have the same length",
          IntList(lengths_), IntList(dims_));
  }

  // Cuts the transformed dimensions short, or fills them up with zeros. -1 leaves one as it is.
  Tensor resized(Tensor signal, IntList lengths) const {
    Dims padding;
    for (int64_t i = 0; i < dims_.size(); ++i) {
      if (lengths[i] == -1) continue;
      check_length(lengths[i]);
      const int64_t missing = lengths[i] - signal.size(dims_[i]);
      if (missing < 0) signal = ops::narrow(signal, dims_[i], 0, lengths[i]);
      if (missing <= 0) continue;
      padding.resize(2 * signal.dim());
      padding[2 * (signal.dim() - dims_[i]) - 1] = missing;
    }
    return padding.empty() ? signal : ops::constant_pad_nd(signal, padding);
  }

  Tensor input_;
  Dims dims_;
  Dims lengths_;
  int64_t scaling_ = unscaled;
  bool forward_;
};

// Scales, in place, the frequencies of a half spectrum that also stand for their mirror images.
Tensor scale_mirrored(Tensor half, int64_t dim, int64_t length, double factor) {
  ops::mul_(ops::view_as_real(ops::narrow(half, dim, 1, (length - 1) / 2)), factor);
  return half;
}

Tensor as_frequencies(const Tensor& cycles, int64_t n, double d, std::optional<DType> dtype) {
  const DType result = dtype.value_or(default_dtype());
  check(is_floating(result), "the dtype must be floating, but is {}", result);
  return ops::to(cycles * (1 / (static_cast<double>(n) * d)), result);
}

Tensor roll_by_half(const Tensor& input, List dim, int64_t direction) {
  Dims dims(dim.value_or(IntList()));
  for (int64_t each = 0; !dim && each < input.dim(); ++each) dims.push_back(each);
  check(!dims.empty(), "there is no dimension to shift");
  Dims shifts;
  for (const int64_t each : dims) shifts.push_back(direction * (input.size(each) / 2));
  return ops::roll(input, shifts, dims);
}

}  // namespace

namespace shape {

TensorSpec fft_to_complex(const Tensor& input, IntList dim, int64_t scaling, bool /*forward*/) {
  check_transform(input, dim, scaling);
  return {input.sizes(), complex_dtype(input.dtype())};
}

TensorSpec fft_to_half(const Tensor& input, IntList dim, int64_t scaling, bool /*forward*/) {
  const int64_t last = check_transform(input, dim, scaling);
  Dims sizes(input.sizes());
  sizes[last] = half_of(sizes[last]);
  return {sizes, complex_dtype(input.dtype())};
}

TensorSpec fft_to_real(const Tensor& input, IntList dim, int64_t scaling, bool /*forward*/,
                       int64_t length) {
  const int64_t last = check_transform(input, dim, scaling);
  check_length(length);
  check(is_complex(input.dtype()) && input.size(last) == half_of(length),
        "{} points need {} complex frequencies, but the input has {} of dtype {}", length,
        half_of(length), input.size(last), input.dtype());
  Dims sizes(input.sizes());
  sizes[last] = length;
  return {sizes, real_dtype(input.dtype())};
}

}  // namespace shape

// A transform is linear, and its adjoint is the transform of the other direction.
namespace gradient {

Tensor fft_to_complex(const Tensor& grad, DType dtype, IntList dim, int64_t scaling, bool forward) {
  const Tensor adjoint = ops::_fft_to_complex(grad, dim, scaling, !forward);
  return is_complex(dtype) ? adjoint : ops::real(adjoint);
}

Tensor fft_to_half(const Tensor& grad, IntList sizes, IntList dim, int64_t scaling, bool forward) {
  const int64_t length = sizes[wrap_dim(dim.back(), sizes.size())];
  const Tensor half = scale_mirrored(ops::clone(grad), dim.back(), length, 0.5);
  return ops::_fft_to_real(half, dim, scaling, !forward, length);
}

Tensor fft_to_real(const Tensor& grad, IntList dim, int64_t scaling, bool forward) {
  return scale_mirrored(ops::_fft_to_half(grad, dim, scaling, !forward), dim.back(),
                        grad.size(dim.back()), 2);
}

}  // namespace gradient

namespace composite {

Tensor fft(const Tensor& input, Count n, int64_t dim, Norm norm) {
  return Request(input, n, dim, norm, /*forward=*/true).to_complex();
}

Tensor ifft(const Tensor& input, Count n, int64_t dim, Norm norm) {
  return Request(input, n, dim, norm, /*forward=*/false).to_complex();
}

Tensor rfft(const Tensor& input, Count n, int64_t dim, Norm norm) {
  return Request(input, n, dim, norm, /*forward=*/true).to_half();
}

Tensor irfft(const Tensor& input, Count n, int64_t dim, Norm norm) {
  return Request(input, n, dim, norm, /*forward=*/false).to_real();
}

Tensor hfft(const Tensor& input, Count n, int64_t dim, Norm norm) {
  return Request(input, n, dim, norm, /*forward=*/true).to_real();
}

Tensor ihfft(const Tensor& input, Count n, int64_t dim, Norm norm) {
  return Request(input, n, dim, norm, /*forward=*/false).to_half();
}

Tensor fftn(const Tensor& input, List s, List dim, Norm norm) {
  return Request(input, s, dim, norm, /*forward=*/true).to_complex();
}

Tensor ifftn(const Tensor& input, List s, List dim, Norm norm) {
  return Request(input, s, dim, norm, /*forward=*/false).to_complex();
}

Tensor rfftn(const Tensor& input, List s, List dim, Norm norm) {
  return Request(input, s, dim, norm, /*forward=*/true).to_half();
}

Tensor irfftn(const Tensor& input, List s, List dim, Norm norm) {
  return Request(input, s, dim, norm, /*forward=*/false).to_real();
}

Tensor hfftn(const Tensor& input, List s, List dim, Norm norm) {
  return Request(input, s, dim, norm, /*forward=*/true).to_real();
}

Tensor ihfftn(const Tensor& input, List s, List dim, Norm norm) {
  return Request(input, s, dim, norm, /*forward=*/false).to_half();
}

Tensor fftfreq(int64_t n, double d, std::optional<DType> dtype, std::optional<Device> device) {
  check(n >= 0, "the number of samples cannot be negative, but is {}", n);
  const Tensor ascending = ops::arange(-(n / 2), n - n / 2, 1, DType::Float64, device);
  return as_frequencies(roll_by_half(ascending, std::nullopt, -1), n, d, dtype);
}

Tensor rfftfreq(int64_t n, double d, std::optional<DType> dtype, std::optional<Device> device) {
  check(n >= 0, "the number of samples cannot be negative, but is {}", n);
  return as_frequencies(ops::arange(half_of(n), DType::Float64, device), n, d, dtype);
}

Tensor fftshift(const Tensor& input, List dim) { return roll_by_half(input, dim, 1); }

Tensor ifftshift(const Tensor& input, List dim) { return roll_by_half(input, dim, -1); }

}  // namespace composite
}  // namespace glass
