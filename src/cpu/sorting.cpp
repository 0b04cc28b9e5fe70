// Kernels of ordering. Each element becomes one unsigned integer: a key that orders as the element
// does, with the element's position below it. No two are equal, so every way of sorting them is
// stable, and one comparison serves all dtypes, both directions and NaN.
#include "generated/sorting.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/radix_sort.h"
#include "cpu/strided_loop.h"
#include "generated/extremes.h"
#include "ops/operators.h"
#include "ops/reduction.h"

namespace glass::cpu {
namespace {

// Which of a line's elements are wanted.
struct Choice {
  enum class Kind : uint8_t { First, Nth, Mode, Median, MedianOfNumbers };
  Kind kind;
  int64_t n = 0;
  bool descending = false;
  // For `First`. If not, equal elements fare as they do in PyTorch's topk.
  bool is_stable = true;
  bool is_sorted = true;
};

template <class T>
using Key = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
template <class T>
using Entry = std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>;

// NaN gets the largest key, and the two zeros get the same one.
template <class T>
Key<T> key_of(T value) {
  constexpr Key<T> sign = Key<T>{1} << (8 * sizeof(T) - 1);
  const auto bits = std::bit_cast<Key<T>>(value + T{0});
  if constexpr (std::is_integral_v<T>) return bits ^ sign;
  const Key<T> flips = (Key<T>{0} - (bits >> (8 * sizeof(T) - 1))) | sign;
  return value != value ? ~Key<T>{0} : bits ^ flips;
}

// An entry's place is the number of smaller ones. For a few, counting beats branching.
constexpr int64_t most_ranked = 24;
template <class E>
void rank_sort(E* entries, int64_t count) {
  E given[most_ranked];
  std::copy_n(entries, count, given);
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = 0;
    for (int64_t j = 0; j < count; ++j) place += given[j] < given[i] ? 1 : 0;
    entries[place] = given[i];
  }
}

// Puts entry `n` in its place, with the smaller ones before it. This is quickselect, with a
// partition that does not branch on the data, since such a branch is guessed wrongly half the time.
template <class E>
void place_nth(E* entries, int64_t count, int64_t n) {
  constexpr int most_rounds = 64;  // after which the pivots are plainly bad
  E *begin = entries, *end = entries + count;
  E* const nth = entries + n;
  for (int round = 0; round < most_rounds && end - begin > 12; ++round) {
    const int64_t quarter = (end - begin) / 4;
    const E a = begin[quarter], b = begin[2 * quarter], c = begin[3 * quarter];
    const E pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    E* larger = begin;
    for (E* next = begin; next != end; ++next) {
      const E entry = *next;
      *next = *larger;
      *larger = entry;
      larger += entry < pivot ? 1 : 0;
    }
    (nth < larger ? end : begin) = larger;
  }
  end - begin <= most_ranked ? rank_sort(begin, end - begin) : std::nth_element(begin, nth, end);
}

template <class E>
bool have_one_key(E a, E b) {
  return (a ^ b) >> (4 * sizeof(E)) == 0;
}

// The last entry of the first longest run of equal keys among sorted entries.
template <class E>
const E* most_frequent(const E* entries, int64_t count) {
  const E* best = entries;
  for (int64_t i = 1, run = 1, longest = 1; i < count; ++i) {
    run = have_one_key(entries[i], entries[i - 1]) ? run + 1 : 1;
    if (run <= longest) continue;
    longest = run;
    best = entries + i;
  }
  return best;
}

// Moves the chosen entries together, in order, and returns the first of them. Unless
// `is_shuffled`, they start in the order of their positions.
template <class E>
const E* choose(E* entries, int64_t count, Choice choice, bool is_shuffled = false) {
  constexpr int64_t worthwhile_radix_sort = 8 * sizeof(E);
  constexpr E first_nan = ~E{0} << (4 * sizeof(E));
  E* const end = entries + count;
  int64_t n = choice.n;
  if (choice.kind == Choice::Kind::Mode) {
    return most_frequent(choose(entries, count, {Choice::Kind::First, count}), count);
  }
  if (choice.kind == Choice::Kind::First) {
    if (count > most_ranked && 4 * n <= count) {
      is_shuffled = true;
      place_nth(entries, count, n);
      count = n;
    }
    if (count <= most_ranked) {
      rank_sort(entries, count);
    } else if (count >= worthwhile_radix_sort) {
      // Entries in the order of their positions need only the upper half, which is the key.
      if (is_shuffled) radix_sort(entries, count, 0);
      radix_sort(entries, count, sizeof(E) / 2);
    } else {
      std::sort(entries, entries + count);
    }
    return entries;
  }
  if (choice.kind != Choice::Kind::Nth) {
    const int64_t numbers = std::count_if(entries, end, [](E entry) { return entry < first_nan; });
    const bool gives_nan = numbers < count && choice.kind == Choice::Kind::Median;
    n = gives_nan ? numbers : (numbers - 1) / 2;
  }
  place_nth(entries, count, n);
  return entries + n;
}

template <class T>
Entry<T> entry_of(T value, int64_t position, bool descending) {
  const Key<T> key = descending ? ~key_of(value) : key_of(value);
  return Entry<T>{key} << (8 * sizeof(T)) | position;
}

// Which of several equal elements topk returns is left open, yet models depend on it: sparse
// attention picks among scores that a ReLU made zero. Selections that are blind to positions pick
// as PyTorch does: a heap for a few elements of many, and otherwise a partition.
template <class E>
bool has_lower_key(E a, E b) {
  return a >> (4 * sizeof(E)) < b >> (4 * sizeof(E));
}

template <bool Descending, class T>
void select_by_heap(Entry<T>* entries, const T* element, int64_t step, int64_t length, int64_t n) {
  const auto before = [](Entry<T> a, Entry<T> b) { return has_lower_key(a, b); };
  for (int64_t i = 0; i < n; ++i) entries[i] = entry_of(element[i * step], i, Descending);
  std::make_heap(entries, entries + n, before);
  T bar = element[static_cast<Key<T>>(entries[0]) * step];
  for (int64_t i = n; i < length; ++i) {
    const T value = element[i * step];
    if (Descending ? value <= bar : value >= bar) [[likely]]
      continue;
    entries[n] = entry_of(value, i, Descending);
    if (before(entries[n], entries[0])) std::pop_heap(entries, entries + n + 1, before);
    bar = element[static_cast<Key<T>>(entries[0]) * step];
  }
  std::sort_heap(entries, entries + n, before);
}

// It is slower than `choose`, so only lines with ties come here.
template <class E>
void select_by_partition(E* entries, int64_t count, Choice choice) {
  const auto before = [](E a, E b) { return has_lower_key(a, b); };
  E* const last = entries + choice.n - 1;
  std::nth_element(entries, last, entries + count, before);
  if (choice.is_sorted) std::sort(entries, last, before);
}

// Makes entries of only those elements that may be among the first `n`, and returns their count.
// Whenever enough have gathered, the worse ones are dropped, and the bar for the next ones rises.
template <bool Descending, class T>
int64_t shortlist(Entry<T>* entries, const T* element, int64_t step, int64_t length, int64_t n) {
  const int64_t room = 4 * n + 8;
  int64_t count = 0, i = 0;
  for (; i < room; ++i) entries[count++] = entry_of(element[i * step], i, Descending);
  while (i < length) {
    place_nth(entries, count, n - 1);
    const T bar = element[static_cast<Key<T>>(entries[n - 1]) * step];
    for (count = n; i < length && count < room; ++i) {
      const T value = element[i * step];
      if (Descending ? value <= bar : value >= bar) [[likely]]
        continue;
      entries[count++] = entry_of(value, i, Descending);
    }
  }
  return count;
}

// How one tensor's lines lie in memory.
struct LineLayout {
  // `rank` is the input's. A result may have lost `dim`, and then each line has one element.
  LineLayout(const Tensor& tensor, int64_t dim, int64_t rank) : strides(tensor.strides()) {
    if (tensor.dim() < rank) strides.insert(dim, 0);
    if (rank > 0) step = strides[dim];
  }
  Dims strides;
  int64_t step = 0;
};

template <class T>
void choose_in_lines(const Tensor& values, const Tensor& indices, const Tensor& input,
                     const Tensor& elements, int64_t dim, Choice choice) {
  const int64_t rank = input.dim();
  const int64_t length = line_length(input.sizes(), dim);
  const int64_t wanted = choice.kind == Choice::Kind::First ? choice.n : 1;
  const Dims sizes = reduced_sizes(input.sizes(), IntList{dim}, true);
  const LineLayout from(input, dim, rank);
  const LineLayout keys(elements, dim, rank);
  const LineLayout to(values, dim, rank);  // the indices have the same strides
  const StridedLoop loop(sizes, {{elements.bytes(), sizes, keys.strides, sizeof(T)},
                                 {input.bytes(), sizes, from.strides, input.element_size()},
                                 {values.bytes(), sizes, to.strides, input.element_size()},
                                 {indices.bytes(), sizes, to.strides, sizeof(int64_t)}});
  const auto choose_in_run = [&](char* const* data, const int64_t* steps, int64_t count) {
    const Scratch<Entry<T>> scratch(length);
    Entry<T>* const entries = scratch.data();
    Choice sought = choice;
    if (!choice.is_stable) sought.n = std::min(choice.n + 1, length);  // to see a tie at the edge
    const bool wants_few = choice.kind == Choice::Kind::First && 32 * (sought.n + 2) <= length;
    for (int64_t line = 0; line < count; ++line) {
      const T* element = reinterpret_cast<const T*>(data[0] + line * steps[0]);
      const bool descending = choice.descending;
      const auto enter_all = [=, step = keys.step] {
        for (int64_t i = 0; i < length; ++i) {
          entries[i] = entry_of(element[i * step], i, descending);
        }
      };
      const auto choose_in_line = [&]() -> const Entry<T>* {
        if (!choice.is_stable && choice.n <= length / 64) {
          (descending ? select_by_heap<true, T>
                      : select_by_heap<false, T>)(entries, element, keys.step, length, choice.n);
          return entries;
        }
        int64_t made = length;
        if (wants_few) {
          made = (descending ? shortlist<true, T>
                             : shortlist<false, T>)(entries, element, keys.step, length, sought.n);
        } else {
          enter_all();
        }
        const Entry<T>* found = choose(entries, made, sought, wants_few);
        if (choice.is_stable) return found;
        const Entry<T>* end = found + sought.n;
        if (std::adjacent_find(found, end, have_one_key<Entry<T>>) == end) return found;
        enter_all();
        select_by_partition(entries, length, choice);
        return entries;
      };
      const Entry<T>* chosen = choose_in_line();
      visit_width(input.dtype(), [&]<class Bits>() {
        const auto* source = reinterpret_cast<const Bits*>(data[1] + line * steps[1]);
        auto* value = reinterpret_cast<Bits*>(data[2] + line * steps[2]);
        auto* index = reinterpret_cast<int64_t*>(data[3] + line * steps[3]);
        const int64_t to_step = to.step, from_step = from.step;
        parallel_for(wanted, elements_per_grain, [=](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            const auto position = static_cast<int64_t>(static_cast<Key<T>>(chosen[i]));
            index[i * to_step] = position;
            value[i * to_step] = source[position * from_step];
          }
        });
      });
    }
  };
  loop.run(choose_in_run, grain_for(16 * length));
}

// Each integer's distance from the least, as int32, or nothing if some are too far apart for that.
// Such keys halve the entries, and leave negative numbers no high bytes to be sorted by.
Tensor narrow_keys(const Tensor& integers) {
  const auto [least, largest] = ops::aminmax(integers);
  const auto bits = [](const Tensor& end) { return static_cast<uint64_t>(*end.data<int64_t>()); };
  if (bits(largest) - bits(least) > INT32_MAX) return {};
  return converted(integers - least, DType::Int32);
}

void choose_along(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim,
                  Choice choice) {
  dim = wrap_dim(dim, input.dim());
  const int64_t length = line_length(input.sizes(), dim);
  DType dtype = input.element_size() < 4 ? DType::Float32 : compute_dtype(input.dtype());
  // Beside a float32's key there is room for only 32 bits of position.
  if (dtype == DType::Float32 && length > UINT32_MAX) dtype = DType::Float64;
  // The largest integer has the key of NaN, but is a number.
  const bool is_median = choice.kind >= Choice::Kind::Median;
  if (is_median && dtype == DType::Int64) {
    choice = {Choice::Kind::Nth, (length - 1) / 2};
  }
  const Tensor elements = converted(input, dtype);
  const bool sorts_all = choice.kind == Choice::Kind::First && choice.n == length;
  if (dtype == DType::Int64 && sorts_all && length >= 1024 && length <= UINT32_MAX) {
    if (const Tensor keys = narrow_keys(elements); keys.defined()) {
      return choose_in_lines<int32_t>(values, indices, input, keys, dim, choice);
    }
  }
  visit_compute(
      dtype, [&]<class T>() { choose_in_lines<T>(values, indices, input, elements, dim, choice); });
}

void median_of_all(const Tensor& result, const Tensor& input, Choice::Kind kind) {
  if (input.numel() == 0) return Scalar(__builtin_nan("")).store(result.bytes(), result.dtype());
  const Tensor dense = input.is_dense() ? input : contiguous(input);
  const Tensor line = dense.alias({dense.numel()}, {1}, dense.offset());
  choose_along(result, Tensor::empty({}, DType::Int64), line, 0, {kind});
}

}  // namespace

void sort(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim,
          bool descending) {
  const int64_t length = line_length(input.sizes(), dim);
  choose_along(values, indices, input, dim, {Choice::Kind::First, length, descending});
}

void sort(const Tensor& values, const Tensor& indices, const Tensor& input,
          std::optional<bool> /*stable*/, int64_t dim, bool descending) {
  sort(values, indices, input, dim, descending);
}

// Results that need not be sorted are sorted all the same, unless they have ties.
void topk(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t k, int64_t dim,
          bool largest, bool sorted) {
  choose_along(values, indices, input, dim,
               {Choice::Kind::First, input.dim() == 0 ? 1 : k, largest, false, sorted});
}

void kthvalue(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t k,
              int64_t dim, bool /*keepdim*/) {
  choose_along(values, indices, input, dim, {Choice::Kind::Nth, k - 1});
}

void median(const Tensor& result, const Tensor& input) {
  median_of_all(result, input, Choice::Kind::Median);
}

void median(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim,
            bool /*keepdim*/) {
  choose_along(values, indices, input, dim, {Choice::Kind::Median});
}

void nanmedian(const Tensor& result, const Tensor& input) {
  median_of_all(result, input, Choice::Kind::MedianOfNumbers);
}

void nanmedian(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim,
               bool /*keepdim*/) {
  choose_along(values, indices, input, dim, {Choice::Kind::MedianOfNumbers});
}

void mode(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim,
          bool /*keepdim*/) {
  choose_along(values, indices, input, dim, {Choice::Kind::Mode});
}

}  // namespace glass::cpu
