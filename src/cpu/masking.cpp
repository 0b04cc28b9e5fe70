// Kernels that work under a mask. The mask is cut into blocks, and a first pass counts the true
// elements of each. Every block then knows its place in the packed result, so all can run at once.
#include "ops/masking.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "generated/masking.h"

namespace glass::cpu {
namespace {

// `tensor`, broadcast to `sizes` and contiguous.
Tensor spread(const Tensor& tensor, IntList sizes) {
  if (tensor.sizes() == sizes) return contiguous(tensor);
  Tensor whole = Tensor::empty(sizes, tensor.dtype());
  copy_elements(whole, tensor);
  return whole;
}

class CountedMask {
 public:
  // A stretch of the mask, and the stretch of the packed elements that belongs to it.
  struct Block {
    const uint8_t* mask;
    int64_t begin, end, packed_begin, packed_end;

    // Calls `step(position, packed_position, is_true)` up to the last true element. It is called
    // for the false ones too, since a branch on a mask is often mispredicted. Both ends are
    // tested, so a mask that another thread changes cannot lead outside either stretch.
    template <class Step>
    void walk(Step step) const {
      const Block block = *this;
      for (int64_t i = block.begin, k = block.packed_begin; i < block.end && k < block.packed_end;
           ++i) {
        const bool is_true = block.mask[i] != 0;
        step(i, k, is_true);
        k += is_true ? 1 : 0;
      }
    }
  };

  // `mask` is contiguous, and its elements are bytes.
  explicit CountedMask(Tensor mask)
      : mask_(std::move(mask)), starts_(divide_up(mask_.numel(), block_length) + 1) {
    parallel_for(starts_.size() - 1, 8, [&](int64_t first, int64_t last) {
      for (int64_t index = first; index < last; ++index) {
        const uint8_t* bytes = mask_.data<uint8_t>() + index * block_length;
        const int64_t length = std::min(block_length, mask_.numel() - index * block_length);
        uint16_t found = 0;
        for (int64_t i = 0; i < length; ++i) found += bytes[i] != 0 ? 1 : 0;
        starts_[index + 1] = found;
      }
    });
    for (int64_t index = 1; index < starts_.size(); ++index) starts_[index] += starts_[index - 1];
  }

  int64_t count() const { return starts_.back(); }

  void for_each_block(FunctionRef<void(const Block&)> body) const {
    parallel_tasks(starts_.size() - 1, [&](int64_t index) {
      const int64_t begin = index * block_length;
      body({mask_.data<uint8_t>(), begin, std::min(begin + block_length, mask_.numel()),
            starts_[index], starts_[index + 1]});
    });
  }

 private:
  static constexpr int64_t block_length = 16384;
  Tensor mask_;
  Dims starts_;
};

// Splits the rising positions in `rest` into quotients, left there, and remainders.
void split_positions(int64_t* rest, int64_t* remainders, int64_t count, int64_t size) {
  int64_t quotient = 0;
  for (int64_t i = 0; i < count; ++i) {
    // Neighbours mostly share a quotient, which saves the division.
    if (rest[i] - quotient * size >= size) quotient = rest[i] / size;
    remainders[i] = rest[i] - quotient * size;
    rest[i] = quotient;
  }
}

}  // namespace

Tensor nonzero(const Tensor& input) {
  const CountedMask mask(contiguous(input, DType::Bool));
  const int64_t count = mask.count(), rank = input.dim();
  // Each coordinate is a contiguous column.
  Tensor result = Tensor::empty(TensorSpec({count, rank}, DType::Int64, {1, count}));
  if (rank == 0) return result;
  auto* const columns = result.data<int64_t>();
  mask.for_each_block([&](const CountedMask::Block& block) {
    block.walk([columns](int64_t i, int64_t k, bool) { columns[k] = i; });
    int64_t* const found = columns + block.packed_begin;
    for (int64_t dim = rank - 1; dim > 0; --dim) {
      split_positions(found, found + dim * count, block.packed_end - block.packed_begin,
                      input.sizes()[dim]);
    }
  });
  return result;
}

Tensor masked_select(const Tensor& input, const Tensor& mask) {
  check_is_bool(mask);
  const Dims sizes = broadcast_sizes(input.sizes(), mask.sizes());
  const CountedMask counted(spread(mask, sizes));
  const Tensor source = spread(input, sizes);
  Tensor result = Tensor::empty({counted.count()}, input.dtype());
  counted.for_each_block([&](const CountedMask::Block& block) {
    visit_width(input.dtype(), [&]<class T>() {
      block.walk([packed = result.data<T>(), whole = source.data<T>()](int64_t i, int64_t k, bool) {
        packed[k] = whole[i];
      });
    });
  });
  return result;
}

void masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source) {
  const CountedMask counted(spread(mask, input.sizes()));
  check(counted.count() <= source.numel(), "the mask has {} true elements, but the source only {}",
        counted.count(), source.numel());
  const Tensor target = contiguous(input), values = contiguous(source);
  counted.for_each_block([&](const CountedMask::Block& block) {
    visit_width(input.dtype(), [&]<class T>() {
      block.walk([packed = values.data<T>(), whole = target.data<T>()](int64_t i, int64_t k,
                                                                       bool is_true) {
        const T choice[] = {whole[i], packed[k]};
        whole[i] = choice[is_true ? 1 : 0];
      });
    });
  });
  if (!target.is(input)) copy_elements(input, target);
}

}  // namespace glass::cpu
