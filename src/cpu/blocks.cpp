// Kernels that rearrange images.
#include "ops/blocks.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/remap.h"
#include "cpu/simd.h"
#include "generated/blocks.h"

namespace glass::cpu {
namespace {

// Along one axis, the blocks in which one element of the kernel lies inside the image.
struct Inside {
  Inside(const BlockAxis& axis, int64_t element) {
    const int64_t start = element * axis.dilation - axis.padding;
    const auto blocks_before = [&](int64_t edge) {
      return std::min(divide_up(std::max<int64_t>(edge - start, 0), axis.stride), axis.blocks);
    };
    begin = blocks_before(0);
    count = blocks_before(axis.pixels) - begin;
    pixel = start + begin * axis.stride;
  }

  int64_t begin, count;
  int64_t pixel;  // of the first of them
};

// Calls `body(in_columns, in_image, count)` for the runs of one plane's columns that are not
// padding. The elements of a run are adjacent in the columns, and a stride apart in the image.
template <class Body>
void for_each_run(const std::array<BlockAxis, 2>& axes, const Body& body) {
  const BlockAxis height = axes[0], width = axes[1];
  for (int64_t y = 0; y < height.kernel_size; ++y) {
    const Inside rows(height, y);
    for (int64_t x = 0; x < width.kernel_size; ++x) {
      const Inside columns(width, x);
      const int64_t first_row = (y * width.kernel_size + x) * height.blocks + rows.begin;
      for (int64_t row = 0; columns.count > 0 && row < rows.count; ++row) {
        body((first_row + row) * width.blocks + columns.begin,
             (rows.pixel + row * height.stride) * width.pixels + columns.pixel, columns.count);
      }
    }
  }
}

// Calls `body(offset_in_columns, offset_in_images)` for each plane, with its part of `cleared`
// zero.
void for_each_plane(const Tensor& columns, const Tensor& images, const Tensor& cleared,
                    FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t pixels = images.size(-2) * images.size(-1), planes = images.numel() / pixels;
  const int64_t elements = columns.numel() / planes;
  const int64_t bytes = cleared.defined() ? cleared.numel() / planes * cleared.element_size() : 0;
  parallel_for(planes, grain_for(elements), [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      if (bytes > 0) std::memset(cleared.bytes() + plane * bytes, 0, bytes);
      body(plane * elements, plane * pixels);
    }
  });
}

}  // namespace

void im2col(const Tensor& result, const Tensor& input, IntList kernel_size, IntList dilation,
            IntList padding, IntList stride) {
  const auto axes = block_axes(input.sizes().last(2), kernel_size, dilation, padding, stride);
  const Tensor images = contiguous(input);
  const Tensor cleared = padding[0] > 0 || padding[1] > 0 ? result : Tensor();
  visit_width(input.dtype(), [&]<class T>() {
    for_each_plane(result, images, cleared, [&](int64_t in_columns, int64_t in_images) {
      T* columns = result.data<T>() + in_columns;
      const T* image = images.data<T>() + in_images;
      const int64_t step = stride[1];
      for_each_run(axes, [=](int64_t to, int64_t from, int64_t count) {
        if (step == 1) {
          std::copy_n(image + from, count, columns + to);
        } else {
          for (int64_t i = 0; i < count; ++i) columns[to + i] = image[from + i * step];
        }
      });
    });
  });
}

void col2im(const Tensor& result, const Tensor& input, IntList output_size, IntList kernel_size,
            IntList dilation, IntList padding, IntList stride) {
  const auto axes = block_axes(output_size, kernel_size, dilation, padding, stride);
  const DType dtype = input.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  const Tensor terms = contiguous(input, dtype);
  const Tensor sums = dtype == result.dtype() ? result : Tensor::empty(result.sizes(), dtype);
  visit_float(dtype, [&]<class T>() {
    for_each_plane(terms, sums, sums, [&](int64_t in_columns, int64_t in_images) {
      const T* columns = terms.data<T>() + in_columns;
      T* image = sums.data<T>() + in_images;
      const int64_t step = stride[1];
      for_each_run(axes, [=](int64_t from, int64_t to, int64_t count) {
        int64_t i = 0;
        for (; step == 1 && i + simd::lanes<T> <= count; i += simd::lanes<T>) {
          simd::store(image + to + i, simd::load(image + to + i) + simd::load(columns + from + i));
        }
        for (; i < count; ++i) image[to + i * step] += columns[from + i];
      });
    });
  });
  if (!sums.is(result)) copy_elements(result, sums);
}

void channel_shuffle(const Tensor& result, const Tensor& input, int64_t groups) {
  const int64_t channels = input.size(1);
  Picks picks;
  for (int64_t i = 0; i < channels; ++i) {
    picks.head.push_back(i % groups * (channels / groups) + i / groups);
  }
  remap(result, input, 1, Span<Picks>(&picks, 1));
}

}  // namespace glass::cpu
