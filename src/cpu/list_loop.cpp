// Cuts lists of tensors into pieces, and brings each piece into one layout and dtype.
#include "cpu/list_loop.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/copy.h"

namespace glass::cpu {
namespace {

constexpr int64_t piece_length = 8192;
// A smaller model runs on one thread, and its weights are better left in that thread's cache.
constexpr int64_t fewest_shared = 6 * elements_per_grain;

bool has_strides(const Tensor& tensor, IntList strides) {
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.sizes()[dim] > 1 && tensor.strides()[dim] != strides[dim]) return false;
  }
  return true;
}

}  // namespace

ListLoop::ListLoop(Span<TensorList> lists, IsWritten is_written)
    : lists_(lists), is_written_(is_written) {
  const TensorList models = lists[0];
  for (int64_t item = 0; item < models.size(); ++item) {
    const Tensor& model = models[item];
    element_count_ += model.numel();
    for (int64_t start = 0; start < model.numel(); start += piece_length) {
      pieces_.push_back({item, start});
    }
    const Dims strides = model.is_dense() ? Dims(model.strides()) : TensorSpec::like(model).strides;
    for (int64_t list = 0; list < lists.size(); ++list) {
      if (lists[list].empty()) continue;
      const Tensor& tensor = lists[list][item];
      if (has_strides(tensor, strides)) continue;
      stand_ins_.resize(models.size() * max_lists);
      stand_ins_[item * max_lists + list] =
          Tensor::empty(TensorSpec(tensor.sizes(), tensor.dtype(), strides));
    }
  }
}

const Tensor& ListLoop::operand(int64_t list, int64_t item) const {
  const int64_t place = item * max_lists + list;
  const bool is_replaced = !stand_ins_.empty() && stand_ins_[place].defined();
  return is_replaced ? stand_ins_[place] : lists_[list][item];
}

void ListLoop::fill_stand_ins(int64_t item) const {
  if (stand_ins_.empty()) return;
  for (int list = 0; list < lists_.size(); ++list) {
    const Tensor& stand_in = stand_ins_[item * max_lists + list];
    if (stand_in.defined()) copy_elements(stand_in, lists_[list][item]);
  }
}

void ListLoop::write_back(int64_t item) const {
  if (stand_ins_.empty()) return;
  for (int list = 0; list < lists_.size(); ++list) {
    const Tensor& stand_in = stand_ins_[item * max_lists + list];
    if (stand_in.defined() && is_written_(list)) copy_elements(lists_[list][item], stand_in);
  }
}

void ListLoop::run_piece(int64_t index, FunctionRef<void(const Piece&)> body) const {
  const auto [item, start] = pieces_[index];
  const Tensor& model = lists_[0][item];
  Piece piece{
      index, item, std::min(piece_length, model.numel() - start), compute_dtype(model.dtype()), {}};
  const int64_t width = element_size(piece.dtype);
  std::optional<Scratch<char>> buffers[max_lists];
  for (int64_t list = 0; list < lists_.size(); ++list) {
    if (lists_[list].empty()) continue;
    const Tensor& tensor = operand(list, item);
    char* elements = tensor.bytes() + start * tensor.element_size();
    piece.arrays[list] = elements;
    if (tensor.dtype() == piece.dtype) continue;
    char* buffer = buffers[list].emplace(piece.count * width).data();
    find_convert_loop(piece.dtype, tensor.dtype())(buffer, width, elements, tensor.element_size(),
                                                   piece.count);
    piece.arrays[list] = buffer;
  }
  body(piece);
  for (int list = 0; list < lists_.size(); ++list) {
    if (!buffers[list] || !is_written_(list)) continue;
    const Tensor& tensor = operand(list, item);
    find_convert_loop(tensor.dtype(), piece.dtype)(tensor.bytes() + start * tensor.element_size(),
                                                   tensor.element_size(), buffers[list]->data(),
                                                   width, piece.count);
  }
}

void ListLoop::run(FunctionRef<void(const Piece&)> body) const {
  const int64_t items = lists_[0].size();
  // See Note [Items take turns].
  if (element_count_ < fewest_shared || must_take_turns(lists_, is_written_)) {
    for (int64_t item = 0, index = 0; item < items; ++item) {
      fill_stand_ins(item);
      for (; index < piece_count() && pieces_[index].item == item; ++index) run_piece(index, body);
      write_back(item);
    }
    return;
  }
  for (int64_t item = 0; item < items; ++item) fill_stand_ins(item);
  parallel_tasks(piece_count(), [&](int64_t index) { run_piece(index, body); });
  for (int64_t item = 0; item < items; ++item) write_back(item);
}

}  // namespace glass::cpu
