// Sorts the items of some lists by dtype, and brings the odd ones into one layout.
#include "cuda/tensor_batch.h"

#include "cuda/copy.h"

namespace glass::cuda {
namespace {

// One tensor from each list, undefined for an empty list.
using Item = std::array<Tensor, TensorBatch::max_lists>;

Item item_of(Span<TensorList> lists, int64_t index) {
  Item item;
  for (int64_t list = 0; list < lists.size(); ++list) {
    if (!lists[list].empty()) item[list] = lists[list][index];
  }
  return item;
}

// Tensors of mixed dtypes meet in the one that the first is computed in, as on the CPU.
DType working_dtype(Span<TensorList> lists, int64_t index) {
  const DType own = lists[0][index].dtype();
  for (const TensorList list : lists) {
    if (!list.empty() && list[index].dtype() != own) return compute_dtype(own);
  }
  return own;
}

bool fits(const Tensor& tensor, const TensorSpec& spec) {
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (spec.sizes[dim] > 1 && tensor.strides()[dim] != spec.strides[dim]) return false;
  }
  return tensor.dtype() == spec.dtype;
}

// Replaces the tensors that do not fit by copies that do, and says whether there were any.
bool line_up(Item& item, DType dtype) {
  const TensorSpec spec = TensorSpec::like(item[0], dtype);
  bool has_copies = false;
  for (Tensor& tensor : item) {
    if (!tensor.defined() || fits(tensor, spec)) continue;
    const Tensor copy = Tensor::empty(spec, tensor.device());
    copy_elements(copy, tensor);
    tensor = copy;
    has_copies = true;
  }
  return has_copies;
}

void add(TensorBatch& batch, const Item& item) {
  const int i = batch.count++;
  const int64_t blocks = blocks_for(item[0].numel(), TensorBatch::block_elements);
  batch.block_ends[i] = (i > 0 ? batch.block_ends[i - 1] : 0) + static_cast<int>(blocks);
  batch.sizes[i] = item[0].numel();
  for (int list = 0; list < TensorBatch::max_lists; ++list) {
    batch.data[i][list] = item[list].data_or_null<char>();
  }
}

}  // namespace

void for_each_batch(Span<TensorList> lists, IsWritten is_written,
                    FunctionRef<bool(int64_t, int64_t)> can_share,
                    FunctionRef<void(const Batch&)> run) {
  Batch batch = {};
  const auto flush = [&] {
    if (batch.tensors.count > 0) run(batch);
    batch.tensors.count = 0;
  };
  const auto take = [&](int64_t index, DType dtype, bool is_alone) {
    if (lists[0][index].numel() == 0) return;
    if (batch.tensors.count == TensorBatch::capacity || batch.dtype != dtype ||
        !can_share(batch.first_item, index)) {
      flush();
    }
    Item item = item_of(lists, index);
    const bool has_copies = line_up(item, dtype);
    if (batch.tensors.count == 0) batch.first_item = index;
    batch.dtype = dtype;
    add(batch.tensors, item);
    if (!has_copies && !is_alone) return;
    flush();
    for (int list = 0; list < lists.size(); ++list) {
      const bool is_copy = item[list].defined() && !item[list].is(lists[list][index]);
      if (is_copy && is_written(list)) copy_elements(lists[list][index], item[list]);
    }
  };
  SmallVector<DType, 64> dtypes;
  for (int64_t index = 0; index < lists[0].size(); ++index) {
    dtypes.push_back(working_dtype(lists, index));
  }
  if (must_take_turns(lists, is_written)) {  // See Note [Items take turns].
    for (int64_t index = 0; index < dtypes.size(); ++index) take(index, dtypes[index], true);
    return;
  }
  for (const DType dtype : {DType::Float32, DType::BFloat16, DType::Float16, DType::Float64}) {
    for (int64_t index = 0; index < dtypes.size(); ++index) {
      if (dtypes[index] == dtype) take(index, dtype, false);
    }
  }
  flush();
}

}  // namespace glass::cuda
