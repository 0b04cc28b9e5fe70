// Convolution of integers, which must be exact and is too rare to tune. It is also the plainest
// statement of what the other paths compute.
#include "core/parallel.h"
#include "cpu/convolution/problem.h"
#include "cpu/convolution/stencil.h"

namespace glass::cpu::conv {

void compute(const Convolution<int64_t>& problem) {
  const Geometry& geometry = problem.geometry;
  const Stencil stencil(geometry);
  const Walk walk{.images = geometry.images,
                  .share = {},
                  .image_stride = {problem.source.image_stride, problem.target.image_stride},
                  .pixel_stride = {problem.source.pixel_stride, problem.target.pixel_stride},
                  .tap_stride = problem.weights.tap_stride,
                  .channels = geometry.source_channels,
                  .channel_stride = {problem.source.channel_stride, problem.weights.source_stride}};
  parallel_tasks(geometry.groups * geometry.target_channels, [&](int64_t channel) {
    const int64_t group = channel / geometry.target_channels;
    const int64_t* source = problem.source.from(0, group * geometry.source_channels).data;
    const int64_t* weights = problem.weights.at(group, channel % geometry.target_channels, 0) +
                             stencil.live_taps().first * walk.tap_stride;
    int64_t* target = problem.target.from(0, channel).data;
    stencil.for_each_block(walk, [&](Span<Link> pixels, Span<Link> taps) {
      for (const Link& pixel : pixels) {
        uint64_t sum = problem.bias != nullptr ? problem.bias[channel] : 0;  // unsigned, to wrap
        for (const Link& tap : taps) {
          sum += static_cast<uint64_t>(source[pixel.source + tap.source]) * weights[tap.other];
        }
        target[pixel.other] = static_cast<int64_t>(sum);
      }
    });
  });
}

}  // namespace glass::cpu::conv
