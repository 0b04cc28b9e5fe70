// Convolution as a matrix product that is never written out. The stencil lists pixels and taps.
// With pixels as the product's rows and taps as its terms, the result is the target. With taps as
// the rows and pixels as the terms, it is the gradient of the weights.
#include <algorithm>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/convolution/panels.h"
#include "cpu/convolution/paths.h"
#include "cpu/convolution/staging.h"

namespace glass::cpu::conv {
namespace {

// Enough pixels to repay fetching a panel from beyond the second-level cache.
constexpr int64_t pixels_per_panel_visit = 256;

// A few source channels, such as a photograph's, are read where they lie. They are too few for a
// loop of their own, so each is listed as a term.
bool has_few_channels(const Geometry& geometry) { return geometry.source_channels < 8; }

Layout source_layout(const Geometry& geometry) {
  return has_few_channels(geometry) ? Layout::Any : Layout::Vectors;
}

int64_t chunk_size(const Geometry& geometry) {
  return std::max(images_per_chunk(geometry.image_elements()),
                  pixels_per_panel_visit / 2 / geometry.target_pixels());
}

// Computes one panel's channels for a share of the chunk's pixels.
template <class T>
void multiply_panel(const Convolution<T>& problem, const Stencil& stencil, const Panels<T>& panels,
                    int64_t panel, const T* packed, const Batch<T>& chunk, Share share) {
  const int64_t depth = problem.geometry.source_channels;
  const Range columns = panels.columns(panel);
  Walk walk = chunk.walk(share, panels.tap_stride(depth));
  walk.channels = has_few_channels(problem.geometry) ? depth : 1;
  walk.channel_stride = {chunk.source.channel_stride, panels.width()};
  const auto multiply = loops<T>().multiply;
  stencil.for_each_block(walk, [&](Span<Link> pixels, Span<Link> taps) {
    multiply({.a = chunk.source.from(0, panels.group(panel) * depth).data,
              .b = packed,
              .c = chunk.target.data + columns.first,
              .rows = pixels,
              .terms = taps,
              .columns = columns.count,
              .depth = depth / walk.channels,
              .a_step = 1,
              .b_step = panels.width(),
              .bias = problem.bias != nullptr ? problem.bias + columns.first : nullptr});
  });
}

}  // namespace

template <class T>
void direct(const Convolution<T>& problem, const Stencil& stencil) {
  const Geometry& geometry = problem.geometry;
  const Panels<T> panels(geometry, stencil.live_taps());
  const Range channels{0, geometry.source_channels};
  const int64_t panel_size = panels.block_size(channels.count);
  const int64_t panel_products = stencil.pairs() * channels.count * panels.width();
  const Batch<T> batch{problem.source, problem.target, geometry.images};

  // Weights that outweigh the images are used as they are packed, a panel at a time.
  if (panels.count() >= thread_count() &&
      2 * geometry.weight_elements() >= batch.images * geometry.image_elements()) {
    batch.for_each_chunk(geometry, batch.images, source_layout(geometry), [&](const Batch<T>& all) {
      const int64_t grain = grain_for_products(all.images * panel_products + 16 * panel_size);
      parallel_for(panels.count(), grain, [&](int64_t begin, int64_t end) {
        const Scratch<T> packed(panel_size);
        for (int64_t panel = begin; panel < end; ++panel) {
          panels.pack(problem.weights, panel, channels, packed.data());
          multiply_panel(problem, stencil, panels, panel, packed.data(), all, {});
        }
      });
    });
    return;
  }

  const Scratch<T> packed(panels.count() * panel_size);
  parallel_for(panels.count(), grain_for(panel_size), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      panels.pack(problem.weights, panel, channels, &packed[panel * panel_size]);
    }
  });
  const auto multiply_chunk = [&](const Batch<T>& chunk) {
    const int64_t shares =
        std::max(chunk.images * geometry.target_pixels() / pixels_per_panel_visit,
                 divide_up(thread_count(), panels.count()));
    const int64_t grain = grain_for_products(chunk.images * panel_products / shares);
    parallel_for(shares * panels.count(), grain, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t panel = task % panels.count();
        multiply_panel(problem, stencil, panels, panel, &packed[panel * panel_size], chunk,
                       {task / panels.count(), shares});
      }
    });
  };
  share_batch(batch.images, chunk_size(geometry), panels.count() * panel_products,
              [&](Range images, int64_t size) {
                batch.part(images).for_each_chunk(geometry, size, source_layout(geometry),
                                                  multiply_chunk);
              });
}

template <class T>
void direct(const WeightGradient<T>& problem, const Stencil& stencil) {
  constexpr int64_t rows_per_block = 384;
  const Geometry& geometry = problem.geometry;
  const int64_t depth = geometry.source_channels;
  const Panels<T> panels(geometry, stencil.live_taps());
  const WeightSums<T> sums(problem, panels, depth);
  const int64_t slice_depth =
      std::min(round_up(divide_up(rows_per_block, stencil.live_taps().count), 24), depth);
  const int64_t slices = divide_up(depth, slice_depth);
  const auto multiply = loops<T>().multiply;

  const auto add_block = [&](int64_t part, const Batch<const T>& chunk, Share share, int64_t task) {
    const int64_t panel = task % panels.count();
    const Range channels = Share{task / panels.count(), slices}.of(depth, slice_depth);
    const Range columns = panels.columns(panel);
    sums.update(part, panel, channels, [&](T* block, int64_t tap_stride) {
      Walk walk = chunk.walk(share, tap_stride);
      walk.channels = channels.count;
      walk.channel_stride = {chunk.source.channel_stride, panels.width()};
      stencil.for_each_block(walk, [&](Span<Link> pixels, Span<Link> taps) {
        multiply({.a = chunk.source.from(0, panels.group(panel) * depth + channels.first).data,
                  .b = chunk.target.data + columns.first,
                  .c = block,
                  .rows = taps,
                  .terms = pixels,
                  .columns = round_up(columns.count, loops<T>().lanes),
                  .accumulate = true});
      });
    });
  };
  sums.sum(chunk_size(geometry), source_layout(geometry),
           [&](int64_t part, const Batch<const T>& chunk, Share share) {
             const int64_t pairs = chunk.images * stencil.pairs() + 16 * geometry.taps();
             const int64_t grain = grain_for_products(pairs * slice_depth * panels.width());
             parallel_for(panels.count() * slices, grain, [&](int64_t begin, int64_t end) {
               for (int64_t task = begin; task < end; ++task) add_block(part, chunk, share, task);
             });
           });
}

template void direct(const Convolution<float>&, const Stencil&);
template void direct(const Convolution<double>&, const Stencil&);
template void direct(const WeightGradient<float>&, const Stencil&);
template void direct(const WeightGradient<double>&, const Stencil&);

}  // namespace glass::cpu::conv
