// Convolution with a fraction of the multiplications, by Note [Winograd]. This file decides what is
// transformed when, and by which thread, so that the points are used while they are in cache.
#include <algorithm>
#include <vector>

#include "core/parallel.h"
#include "cpu/convolution/paths.h"
#include "cpu/convolution/winograd_tiling.h"

namespace glass::cpu::conv {
namespace {

std::vector<Link> evenly_spaced(int64_t count, Link step) {
  std::vector<Link> links(count);
  for (int64_t i = 0; i < count; ++i) links[i] = {i * step.source, i * step.other};
  return links;
}

int64_t channel_pairs(const Geometry& geometry) {
  return geometry.source_channels * geometry.target_channels;
}

int64_t chunk_size(const Geometry& geometry, int64_t tiles) {
  return std::max<int64_t>(tiles / Tiling::tiles_per_image(geometry), 1);
}

// Calls `body` on nearly equal blocks of the tiles, of about `size` and in whole register tiles.
void for_each_block(Range tiles, int64_t size, FunctionRef<void(Range)> body) {
  const int64_t blocks = divide_up(tiles.count, size);
  for (int64_t i = 0; i < blocks; ++i) {
    const Range block = Share{i, blocks}.of(tiles.count, loops<float>().tile_rows);
    body({tiles.first + block.first, block.count});
  }
}

// Does the product once for each point, whose matrices lie the given strides apart. The transforms
// magnify the rounding of its sums, so those are taken in short blocks.
void multiply_at_points(Product<float> product, int64_t a_stride, int64_t b_stride,
                        int64_t c_stride) {
  constexpr int64_t longest_sum = 72;
  constexpr Link one_term[1] = {};
  const Loops<float>& inner = loops<float>();
  const int64_t step = divide_up(product.depth, divide_up(product.depth, longest_sum));
  product.terms = one_term;
  product.columns = round_up(product.columns, inner.lanes);
  for (int64_t point = 0; point < point_count; ++point) {
    for (int64_t first = 0; first < product.depth; first += step) {
      Product<float> block = product;
      block.a += point * a_stride + first * product.a_step;
      block.b += point * b_stride + first * product.b_step;
      block.c += point * c_stride;
      block.depth = std::min(step, product.depth - first);
      block.accumulate = product.accumulate || first > 0;
      inner.multiply(block);
    }
  }
}

// sums = sources @ weights, for the given source channels.
void multiply_points(const Points& sources, Range channels, const Points& weights,
                     int64_t weight_row, Span<Link> tiles, int64_t columns, const Points& sums) {
  multiply_at_points({.a = sources.at(0) + channels.first,
                      .b = weights.at(0, weight_row),
                      .c = sums.at(0),
                      .rows = tiles,
                      .terms = {},
                      .columns = columns,
                      .depth = channels.count,
                      .a_step = 1,
                      .b_step = weights.width(),
                      .accumulate = channels.first > 0},
                     sources.stride(), weights.stride(), sums.stride());
}

// Many tiles: the weights are transformed once, and each thread takes blocks of tiles.
void convolve_by_tiles(const Convolution<float>& problem, const Panels<float>& panels,
                       Tiling& tiling) {
  const Geometry& geometry = problem.geometry;
  // Small blocks keep their points in cache; large ones fetch the weights less often.
  const int64_t tiles_per_block = channel_pairs(geometry) <= 128 * 128 ? 24 : 36;
  const int64_t depth = geometry.source_channels;
  const Points weights(panels.count() * depth, panels.width());
  const int64_t pieces = divide_up(depth, 16);
  parallel_for(panels.count() * pieces, grain_for(point_count * 16 * panels.width()),
               [&](int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) {
                   const int64_t panel = i / pieces;
                   const Range channels = Share{i % pieces, pieces}.of(depth, 16);
                   tiling.read_weights(problem.weights, panels, panel, channels, weights,
                                       panel * depth + channels.first);
                 }
               });

  const bool scatters = Tiling::scatters(geometry);
  const auto convolve_chunk = [&](const Batch<float>& chunk) {
    const int64_t count = chunk.images * Tiling::tiles_per_image(geometry);
    const int64_t blocks = divide_up(count, tiles_per_block);
    tiling.prepare_target(chunk, problem.bias);
    parallel_for(blocks, scatters ? blocks : 1, [&](int64_t begin, int64_t end) {
      const Points sources(tiles_per_block, tiling.source_width());
      const Points sums(tiles_per_block, panels.width());
      const std::vector<Link> rows =
          evenly_spaced(tiles_per_block, {sources.width(), sums.width()});
      for (int64_t block = begin; block < end; ++block) {
        const Range tiles = Share{block, blocks}.of(count, loops<float>().tile_rows);
        tiling.read_source(chunk.source, tiles, sources);
        for (int64_t panel = 0; panel < panels.count(); ++panel) {
          const Range columns = panels.columns(panel);
          multiply_points(sources, {0, depth}, weights, panel * depth, {rows.data(), tiles.count},
                          columns.count, sums);
          tiling.write_target(sums, problem.bias, chunk.target, tiles, columns);
        }
      }
    });
  };
  const Batch<float> batch{problem.source, problem.target, geometry.images};
  const auto convolve_images = [&](Range images, int64_t size) {
    batch.part(images).for_each_chunk(geometry, size, Layout::Vectors, convolve_chunk);
  };
  const int64_t size = chunk_size(geometry, tiles_per_block);
  if (scatters) {
    parallel_for(batch.images, std::min(size, batch.images / 2),
                 [&](int64_t begin, int64_t end) { convolve_images({begin, end - begin}, size); });
  } else {
    share_batch(batch.images, size, geometry.target_pixels() * geometry.weight_elements(),
                convolve_images);
  }
}

// Many weights: transformed, they would be four times their size and far larger than the cache.
// So each thread takes panels, and transforms a slice of one just before it multiplies by it.
void convolve_by_panels(const Convolution<float>& problem, const Panels<float>& panels,
                        Tiling& tiling) {
  constexpr int64_t tiles_per_block = 96;
  const Geometry& geometry = problem.geometry;
  const int64_t depth = geometry.source_channels;
  const int64_t slice_depth = panels.width() > 32 ? 48 : 128;  // about 400 KB of points

  const auto convolve_block = [&](const Batch<float>& chunk, Range tiles) {
    const Points sources(tiles.count, tiling.source_width());
    tiling.read_source(chunk.source, tiles, sources);
    const std::vector<Link> rows = evenly_spaced(tiles.count, {sources.width(), panels.width()});
    parallel_for(panels.count(), 1, [&](int64_t begin, int64_t end) {
      const Points weights(slice_depth, panels.width());
      const Points sums(tiles.count, panels.width());
      for (int64_t panel = begin; panel < end; ++panel) {
        const Range columns = panels.columns(panel);
        for (int64_t first = 0; first < depth; first += slice_depth) {
          const Range channels{first, std::min(slice_depth, depth - first)};
          tiling.read_weights(problem.weights, panels, panel, channels, weights, 0);
          multiply_points(sources, channels, weights, 0, rows, columns.count, sums);
        }
        tiling.write_target(sums, problem.bias, chunk.target, tiles, columns);
      }
    });
  };
  const Batch<float> batch{problem.source, problem.target, geometry.images};
  const int64_t size = chunk_size(geometry, tiles_per_block);
  batch.for_each_chunk(geometry, size, Layout::Vectors, [&](const Batch<float>& chunk) {
    tiling.prepare_target(chunk, problem.bias);
    for_each_block({0, chunk.images * Tiling::tiles_per_image(geometry)}, tiles_per_block,
                   [&](Range tiles) { convolve_block(chunk, tiles); });
  });
}

}  // namespace

bool winograd(const Convolution<float>& problem) {
  const Geometry& geometry = problem.geometry;
  const Panels<float> panels(geometry, {0, geometry.taps()});
  Tiling tiling(geometry);
  const int64_t tiles = geometry.images * Tiling::tiles_per_image(geometry);
  if (panels.count() > 1 && (tiles <= 64 || channel_pairs(geometry) > 256 * 256)) {
    convolve_by_panels(problem, panels, tiling);
  } else {
    convolve_by_tiles(problem, panels, tiling);
  }
  return tiling.all_finite();
}

bool winograd(const WeightGradient<float>& problem) {
  constexpr int64_t tiles_per_block = 72;
  constexpr int64_t slice_depth = 32;
  const Geometry& geometry = problem.geometry;
  const int64_t depth = geometry.source_channels;
  const int64_t slices = divide_up(depth, slice_depth);
  const Panels<float> panels(geometry, {0, geometry.taps()});
  const WeightSums<float> sums(problem, panels, depth);
  Tiling tiling(geometry);
  const std::vector<Link> rows = evenly_spaced(slice_depth, {1, panels.width()});

  const auto add_block = [&](int64_t part, const Batch<const float>& chunk, Range tiles) {
    const Points sources(tiles.count, tiling.source_width());
    tiling.read_source(chunk.source, tiles, sources);
    parallel_for(panels.count() * slices, 1, [&](int64_t begin, int64_t end) {
      const Points targets(tiles.count, panels.width());
      const Points products(slice_depth, panels.width());
      for (int64_t task = begin; task < end; ++task) {
        const int64_t panel = task / slices;
        const Range columns = panels.columns(panel);
        const Range channels = Share{task % slices, slices}.of(depth, slice_depth);
        if (task == begin || channels.first == 0)
          tiling.read_target(chunk.target, tiles, columns, targets);
        multiply_at_points({.a = sources.at(0) + channels.first,
                            .b = targets.at(0),
                            .c = products.at(0),
                            .rows = {rows.data(), channels.count},
                            .terms = {},
                            .columns = columns.count,
                            .depth = tiles.count,
                            .a_step = sources.width(),
                            .b_step = targets.width()},
                           sources.stride(), targets.stride(), products.stride());
        sums.update(part, panel, channels, [&](float* block, int64_t tap_stride) {
          tiling.add_to_weights(products, channels.count, columns.count, block, tap_stride);
        });
      }
    });
  };
  sums.sum(chunk_size(geometry, tiles_per_block), Layout::Vectors,
           [&](int64_t part, const Batch<const float>& chunk, Share share) {
             const Range tiles = share.of(chunk.images * Tiling::tiles_per_image(geometry));
             // A single part is written as it is summed, so it must see all the tiles at once.
             for_each_block(tiles, sums.parts() == 1 ? tiles.count : tiles_per_block,
                            [&](Range block) { add_block(part, chunk, block); });
           });
  return tiling.all_finite();
}

}  // namespace glass::cpu::conv
