// Finds the pixels and taps of each square, and hands them to the transforms.
#include "cpu/convolution/winograd_tiling.h"

#include <algorithm>

namespace glass::cpu::conv {
namespace {

int64_t tile_side(const Geometry& geometry) { return patch_side + 1 - geometry.axes[2].taps; }

int64_t tiles_over(const Geometry& geometry, int64_t Axis::* size) {
  const int64_t side = tile_side(geometry);
  return divide_up(geometry.axes[1].*size, side) * divide_up(geometry.axes[2].*size, side);
}

}  // namespace

bool Tiling::scatters(const Geometry& geometry) {
  constexpr int64_t images_for_all_threads = 8;
  return geometry.transposed && geometry.images >= images_for_all_threads &&
         tiles_over(geometry, &Axis::source) < tiles_over(geometry, &Axis::target);
}

int64_t Tiling::tiles_per_image(const Geometry& geometry) {
  return tiles_over(geometry, scatters(geometry) ? &Axis::source : &Axis::target);
}

Tiling::Tiling(const Geometry& geometry)
    : geometry_(geometry),
      scatters_(scatters(geometry)),
      reverses_(geometry.transposed && !scatters_),
      kernel_side_(geometry.axes[2].taps),
      tile_side_(tile_side(geometry)),
      tiles_across_(
          divide_up(scatters_ ? geometry.axes[2].source : geometry.axes[2].target, tile_side_)),
      tiles_per_image_(tiles_per_image(geometry)),
      source_window_{tile_side_, geometry.axes[1].source, geometry.axes[2].source},
      target_window_{tile_side_, geometry.axes[1].target, geometry.axes[2].target},
      zeros_(round_up(std::max(geometry.source_channels, geometry.target_channels), max_lanes)) {
  const auto margin = [&](const Axis& axis) {
    return reverses_ ? kernel_side_ - 1 - axis.padding : axis.padding;
  };
  Window& patch = scatters_ ? target_window_ : source_window_;
  patch = {patch_side, patch.height, patch.width, margin(geometry.axes[1]),
           margin(geometry.axes[2])};
}

int64_t Tiling::source_width() const {
  const int64_t width = round_up(geometry_.source_channels, loops<float>().lanes);
  return width % 128 == 0 ? width + skew : width;
}

template <class T>
void Tiling::locate(Images<T> images, const Window& window, int64_t tile, T* outside,
                    T** pixels) const {
  const Window square = window;
  T* image = images.from(tile / tiles_per_image_).data;
  const int64_t top = tile % tiles_per_image_ / tiles_across_ * tile_side_ - square.top;
  const int64_t left = tile % tiles_per_image_ % tiles_across_ * tile_side_ - square.left;
  for (int64_t y = top; y < top + square.side; ++y) {
    const auto width = static_cast<uint64_t>(y >= 0 && y < square.height ? square.width : 0);
    int64_t offset = (y * square.width + left) * images.pixel_stride;
    for (int64_t x = left; x < left + square.side; ++x, offset += images.pixel_stride) {
      *pixels++ = static_cast<uint64_t>(x) < width ? image + offset : outside;
    }
  }
}

void Tiling::read_source(Images<const float> source, Range tiles, const Points& points) const {
  const auto transform = scatters_ ? inner_.evaluate[tile_side_] : inner_.spread;
  const int64_t grain = grain_for(point_count * geometry_.source_channels);
  parallel_for(tiles.count, grain, [&](int64_t begin, int64_t end) {
    const float* pixels[point_count];
    for (int64_t i = begin; i < end; ++i) {
      locate(source, source_window_, tiles.first + i, zeros_.data(), pixels);
      transform(pixels, geometry_.source_channels, points.at(0, i), points.stride());
    }
  });
}

void Tiling::read_target(Images<const float> target, Range tiles, Range columns,
                         const Points& points) const {
  const float* pixels[point_count];
  for (int64_t i = 0; i < tiles.count; ++i) {
    locate(target.from(0, columns.first), target_window_, tiles.first + i, zeros_.data(), pixels);
    inner_.evaluate[tile_side_](pixels, columns.count, points.at(0, i), points.stride());
  }
}

void Tiling::read_weights(Weights<const float> weights, const Panels<float>& panels, int64_t panel,
                          Range channels, const Points& points, int64_t row) const {
  constexpr int64_t channels_in_cache = 8;
  const Scratch<float> block(panels.block_size(channels_in_cache));
  const float* taps[point_count];
  for (int64_t done = 0; done < channels.count; done += channels_in_cache) {
    const int64_t count = std::min(channels_in_cache, channels.count - done);
    panels.pack(weights, panel, {channels.first + done, count}, block.data());
    for (int64_t tap = 0, last = geometry_.taps() - 1; tap <= last; ++tap) {
      taps[reverses_ ? last - tap : tap] = &block[tap * panels.tap_stride(count)];
    }
    inner_.evaluate[kernel_side_](taps, count * panels.width(), points.at(0, row + done),
                                  points.stride());
  }
}

void Tiling::prepare_target(const Batch<float>& chunk, const float* bias) const {
  if (!scatters_) return;
  const int64_t pixels = geometry_.target_pixels();
  for (int64_t image = 0; image < chunk.images; ++image) {
    float* first = chunk.target.from(image).data;
    std::fill_n(first, chunk.target.image_stride, 0.0F);
    for (int64_t pixel = 0; pixel < pixels && bias != nullptr; ++pixel) {
      std::copy_n(bias, geometry_.target_channels, first + pixel * chunk.target.pixel_stride);
    }
  }
}

void Tiling::write_target(const Points& points, const float* bias, Images<float> target,
                          Range tiles, Range columns) {
  float discarded[max_tile_columns] = {};
  float padded_bias[max_tile_columns] = {};
  if (bias != nullptr) std::copy_n(bias + columns.first, columns.count, padded_bias);
  float* biases[point_count];
  std::fill_n(biases, point_count, &padded_bias[0]);

  const auto transform = scatters_ ? inner_.interpolate : inner_.collect[tile_side_];
  float* pixels[point_count];
  for (int64_t i = 0; i < tiles.count; ++i) {
    locate(target.from(0, columns.first), target_window_, tiles.first + i, discarded, pixels);
    float* const* addends = scatters_ ? pixels : biases;
    if (!transform(points.at(0, i), points.stride(), columns.count, addends, pixels)) {
      all_finite_ = false;
    }
  }
}

void Tiling::add_to_weights(const Points& points, int64_t rows, int64_t columns, float* block,
                            int64_t tap_stride) {
  const int64_t tap_count = geometry_.taps();
  float* taps[point_count];
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t tap = 0; tap < tap_count; ++tap) {
      taps[tap] = block + tap * tap_stride + row * points.width();
    }
    if (!inner_.collect[kernel_side_](points.at(0, row), points.stride(), columns, taps, taps)) {
      all_finite_ = false;
    }
  }
}

}  // namespace glass::cpu::conv
