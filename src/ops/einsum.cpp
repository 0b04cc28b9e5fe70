// einsum and tensordot. Both give each dimension a label, and multiply two tensors at a time by
// arranging them as batches of matrices.
#include <algorithm>

#include "generated/copy.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {
namespace {

// A tensor, and a label for each of its dimensions.
struct Term {
  Tensor tensor;
  Dims labels;
};

int64_t position_of(int64_t label, IntList labels) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

bool contains(IntList labels, int64_t label) { return position_of(label, labels) < labels.size(); }

Dims joined(Span<IntList> lists) {
  Dims all;
  for (const IntList list : lists) all.append(list);
  return all;
}

// The size of the dimension for each label, or 1 if the term lacks it.
Dims sizes_of(const Term& term, IntList labels) {
  Dims sizes;
  for (const int64_t label : labels) {
    const int64_t dim = position_of(label, term.labels);
    sizes.push_back(dim < term.labels.size() ? term.tensor.size(dim) : 1);
  }
  return sizes;
}

// The term's dimensions in the order that `labels` gives them.
Tensor arranged(const Term& term, IntList labels) {
  Dims order;
  for (const int64_t label : labels) {
    if (contains(term.labels, label)) order.push_back(position_of(label, term.labels));
  }
  return ops::permute(term.tensor, order);
}

// Sums over the dimensions that are in neither list.
Term summed(const Term& term, IntList kept, IntList also_kept = {}) {
  Dims dims;
  Dims labels;
  for (int64_t dim = 0; dim < term.labels.size(); ++dim) {
    const int64_t label = term.labels[dim];
    if (contains(kept, label) || contains(also_kept, label)) {
      labels.push_back(label);
    } else {
      dims.push_back(dim);
    }
  }
  if (dims.empty()) return term;
  // Unlike a sum, dropping dimensions of size 1 keeps an integer's dtype.
  const bool only_ones = std::all_of(dims.begin(), dims.end(),
                                     [&](int64_t dim) { return term.tensor.size(dim) == 1; });
  return {only_ones ? ops::squeeze(term.tensor, dims) : ops::sum(term.tensor, dims), labels};
}

// The product of two terms, summed over the labels that are not in `kept`. The result's memory
// runs through the labels that both have, then the rows', then the columns'.
Term contract(const Term& left, const Term& right, IntList kept, IntList batch, IntList rows,
              IntList columns) {
  Dims depth;
  for (const int64_t label : left.labels) {
    if (!contains(kept, label)) depth.push_back(label);
  }
  const auto as_matrices = [&](const Term& term, IntList down, IntList across) {
    Dims sizes = sizes_of(term, batch);
    sizes.append({element_count(sizes_of(term, down)), element_count(sizes_of(term, across))});
    return ops::reshape(arranged(term, joined({batch, down, across})), sizes);
  };
  const Tensor product =
      ops::_broadcast_bmm(as_matrices(left, rows, depth), as_matrices(right, depth, columns));
  const Dims sizes =
      joined({sizes_of(left, batch), sizes_of(left, rows), sizes_of(right, columns)});
  return {ops::view(product, sizes), joined({batch, rows, columns})};
}

Term multiply(const Term& first, const Term& second, IntList kept) {
  const Term left = summed(first, kept, second.labels);
  const Term right = summed(second, kept, first.labels);
  Dims batch;
  Dims rows;
  Dims columns;
  Dims all;
  for (const int64_t label : kept) {
    const bool in_left = contains(left.labels, label);
    const bool in_right = contains(right.labels, label);
    if (!in_left && !in_right) continue;
    all.push_back(label);
    (in_left && in_right ? batch : (in_left ? rows : columns)).push_back(label);
  }
  if (batch.size() + rows.size() == left.labels.size()) {  // nothing to sum
    return {ops::view(arranged(left, all), sizes_of(left, all)) *
                ops::view(arranged(right, all), sizes_of(right, all)),
            all};
  }
  const bool columns_come_first = !rows.empty() && !columns.empty() &&
                                  position_of(columns.back(), all) < position_of(rows[0], all);
  return columns_come_first ? contract(right, left, kept, batch, columns, rows)
                            : contract(left, right, kept, batch, rows, columns);
}

// A letter's label is its character code. The dimensions under "..." count down from -1, the last.
constexpr int64_t ellipsis = 0;

// The labels of one operand or of the output, with "..." still as one.
Dims parse_subscripts(std::string_view text) {
  Dims labels;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (text.substr(i, 3) == "...") {
      check(!contains(labels, ellipsis), "'{}' has more than one ellipsis", text);
      labels.push_back(ellipsis);
      i += 2;
    } else if (letter != ' ') {
      check((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
            "invalid subscript in '{}': only a-z, A-Z and '...' are allowed", text);
      labels.push_back(letter);
    }
  }
  return labels;
}

Dims with_ellipsis_expanded(IntList subscripts, int64_t dims) {
  Dims labels;
  for (const int64_t label : subscripts) {
    if (label != ellipsis) labels.push_back(label);
    for (int64_t dim = -dims; label == ellipsis && dim < 0; ++dim) labels.push_back(dim);
  }
  return labels;
}

std::string name_of(int64_t label) {
  return label < 0 ? "'...'" : std::string("subscript ") + static_cast<char>(label);
}

Term label_operand(const Tensor& operand, std::string_view text, int64_t index) {
  const Dims subscripts = parse_subscripts(text);
  const bool open = contains(subscripts, ellipsis);
  const int64_t letters = subscripts.size() - (open ? 1 : 0);
  check(open ? letters <= operand.dim() : letters == operand.dim(),
        "the number of subscripts in '{}' does not match operand {}, which has shape {}", text,
        index, operand.sizes());
  return {operand, with_ellipsis_expanded(subscripts, operand.dim() - letters)};
}

// A label that is repeated within a term selects a diagonal.
void take_diagonals(Term& term, int64_t index) {
  for (int64_t dim = 0; dim < term.labels.size(); ++dim) {
    const int64_t label = term.labels[dim];
    const int64_t earlier = position_of(label, term.labels);
    if (earlier == dim) continue;
    check(term.tensor.size(earlier) == term.tensor.size(dim),
          "{} is repeated for operand {}, but with sizes {} and {}", name_of(label), index,
          term.tensor.size(earlier), term.tensor.size(dim));
    term.tensor = ops::diagonal(term.tensor, 0, earlier, dim);
    term.labels.erase(dim);
    term.labels.erase(earlier);
    term.labels.push_back(label);
    dim = -1;
  }
}

// Checks that each label has one size, and drops the dimensions of size 1 that broadcast to it.
void drop_broadcast_dims(std::vector<Term>& terms) {
  for (Term& term : terms) {
    Dims kept;
    for (const int64_t label : term.labels) {
      const int64_t size = sizes_of(term, {label})[0];
      bool broadcasts = false;
      for (const Term& other : terms) {
        const int64_t other_size = sizes_of(other, {label})[0];
        check(size == other_size || size == 1 || other_size == 1,
              "{} has size {} in one operand and {} in another, which do not broadcast",
              name_of(label), size, other_size);
        broadcasts = broadcasts || (size == 1 && other_size != 1);
      }
      if (!broadcasts) kept.push_back(label);
    }
    term = summed(term, kept);
  }
}

// Without "->": the dimensions under "...", then the letters that appear once, in order.
Dims implicit_subscripts(IntList used) {
  Dims subscripts{ellipsis};
  for (int64_t letter = 'A'; letter <= 'z'; ++letter) {
    if (std::count(used.begin(), used.end(), letter) == 1) subscripts.push_back(letter);
  }
  return subscripts;
}

Dims output_labels(IntList subscripts, IntList used) {
  int64_t ellipsis_dims = 0;
  for (const int64_t label : used) ellipsis_dims = std::max(ellipsis_dims, -label);
  Dims labels = with_ellipsis_expanded(subscripts, ellipsis_dims);
  for (int64_t dim = 0; dim < labels.size(); ++dim) {
    check(contains(used, labels[dim]), "output {} does not appear in any operand",
          name_of(labels[dim]));
    check(position_of(labels[dim], labels) == dim, "{} appears more than once in the output",
          name_of(labels[dim]));
  }
  return labels;
}

}  // namespace

namespace composite {

Tensor einsum(std::string_view equation, TensorList operands) {
  const size_t arrow = equation.find("->");
  std::string_view inputs = equation.substr(0, arrow);
  const int64_t count = std::count(inputs.begin(), inputs.end(), ',') + 1;
  check(count == operands.size(), "the equation '{}' has {} operands, but {} were given", equation,
        count, operands.size());

  std::vector<Term> terms;
  Dims used;
  for (int64_t i = 0; i < count; ++i) {
    const size_t comma = inputs.find(',');
    terms.push_back(label_operand(operands[i], inputs.substr(0, comma), i));
    inputs.remove_prefix(comma == std::string_view::npos ? 0 : comma + 1);
    used.append(terms.back().labels);
    take_diagonals(terms.back(), i);
  }
  const Dims output =
      output_labels(arrow == std::string_view::npos ? implicit_subscripts(used)
                                                    : parse_subscripts(equation.substr(arrow + 2)),
                    used);
  drop_broadcast_dims(terms);

  Term result = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    Dims kept = output;
    for (size_t later = next + 1; later < terms.size(); ++later) {
      for (const int64_t label : terms[later].labels) {
        if (!contains(kept, label)) kept.push_back(label);
      }
    }
    result = multiply(result, terms[next], kept);
  }
  result = summed(result, output);
  const bool done = result.labels == output && !result.tensor.is(operands[0]);
  return done ? result.tensor : arranged(result, output);
}

Tensor tensordot(const Tensor& a, const Tensor& b, IntList a_dims, IntList b_dims) {
  check(a_dims.size() == b_dims.size(),
        "both lists of dimensions must have the same length, but are {} and {}", a_dims, b_dims);
  check(a.dtype() == b.dtype(), "the operands must have the same dtype, but are {} and {}",
        a.dtype(), b.dtype());
  const uint64_t a_summed = wrap_dims(a_dims, a.dim());
  const uint64_t b_summed = wrap_dims(b_dims, b.dim());
  Term left{a, {}};
  Term right{b, {}};
  Dims rows;
  Dims columns;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    left.labels.push_back(dim);
    if ((a_summed >> dim & 1) == 0) rows.push_back(dim);
  }
  for (int64_t dim = 0; dim < b.dim(); ++dim) {
    right.labels.push_back(max_dims + dim);
    if ((b_summed >> dim & 1) == 0) columns.push_back(max_dims + dim);
  }
  // A pair shares a label. If one of the two broadcasts, each is summed on its own.
  for (int64_t i = 0; i < a_dims.size(); ++i) {
    const int64_t a_size = a.size(a_dims[i]);
    const int64_t b_size = b.size(b_dims[i]);
    check(a_size == b_size || a_size == 1 || b_size == 1,
          "dimension {} of shape {} cannot be contracted with dimension {} of shape {}", a_dims[i],
          a.sizes(), b_dims[i], b.sizes());
    if (a_size == b_size) right.labels[wrap_dim(b_dims[i], b.dim())] = wrap_dim(a_dims[i], a.dim());
  }
  Term first = summed(left, rows, right.labels);
  Term second = summed(right, columns, left.labels);
  first.tensor = ops::to(first.tensor, a.dtype());  // a sum widens integers
  second.tensor = ops::to(second.tensor, a.dtype());
  return contract(first, second, joined({rows, columns}), {}, rows, columns).tensor;
}

}  // namespace composite
}  // namespace glass
