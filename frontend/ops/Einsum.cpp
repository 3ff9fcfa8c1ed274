// Einsum, as one matrix product for each operand after the first.

#include "frontend/graph/Registry.h"

#include "llvm/ADT/StringExtras.h"

namespace oc::frontend {
namespace {

/// A letter, or for the axes of an ellipsis -1, -2, ... from the last one.
using Labels = SmallVector<int, 8>;

struct Term {
  Tensor tensor;
  Labels labels;

  bool has(int label) const { return llvm::is_contained(labels, label); }
  int64_t axisOf(int label) const {
    return llvm::find(labels, label) - labels.begin();
  }
};

} // namespace

/// `ellipsisRank` gives the axes of the ellipsis from the number of letters.
static Labels parseLabels(StringRef text,
                          function_ref<int64_t(int64_t)> ellipsisRank) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    refuse("'{0}' in the equation is not letters with at most one ellipsis",
           text);
  Labels labels(before.begin(), before.end());
  if (text.contains("..."))
    for (auto axis = static_cast<int>(
             ellipsisRank(std::ssize(before) + std::ssize(after)));
         axis > 0; --axis)
      labels.push_back(-axis);
  labels.append(after.begin(), after.end());
  return labels;
}

/// Gives the term one axis for each of `groups`, with those labels in order.
static Tensor arrange(GraphBuilder &b, const Term &term,
                      ArrayRef<Labels> groups) {
  Axes order;
  Shape shape;
  for (const Labels &group : groups) {
    shape.push_back(1);
    for (int label : group) {
      order.push_back(term.axisOf(label));
      shape.back() *= term.tensor.size(order.back());
    }
  }
  return b.reshape(b.transpose(term.tensor, order), shape);
}

/// Takes the diagonal of labels that repeat, and sums over those not
/// `isNeeded`.
static Term simplify(GraphBuilder &b, Term term,
                     function_ref<bool(int)> isNeeded) {
  Labels distinct;
  Shape shape;
  for (auto [label, size] : llvm::zip(term.labels, term.tensor.shape())) {
    if (!llvm::is_contained(distinct, label)) {
      distinct.push_back(label);
      shape.push_back(size);
    }
  }
  if (distinct != term.labels) {
    Term diagonal{{}, distinct};
    auto coordinate = [&](int label) {
      return b.positions(shape, diagonal.axisOf(label));
    };
    term = {
        b.gather(term.tensor, llvm::map_to_vector(term.labels, coordinate), 0),
        distinct};
  }
  for (int label : distinct) {
    if (isNeeded(label))
      continue;
    int64_t axis = term.axisOf(label);
    term.tensor = b.pick(b.sum(term.tensor, axis), axis, 0);
    llvm::erase(term.labels, label);
  }
  return term;
}

static Term contract(GraphBuilder &b, const Term &left, const Term &right,
                     function_ref<bool(int)> isNeeded) {
  Labels batch, rows, depth, columns;
  for (int label : left.labels)
    (!right.has(label) ? rows
     : isNeeded(label) ? batch
                       : depth)
        .push_back(label);
  llvm::copy_if(right.labels, std::back_inserter(columns),
                [&](int label) { return !left.has(label); });
  Tensor lhs = arrange(b, left, {batch, rows, depth}),
         rhs = arrange(b, right, {batch, depth, columns});
  Term result{depth.empty() ? b.mul(lhs, rhs)
                            : b.create<nn::MatMulOp>(lhs, rhs),
              batch};
  result.labels.append(rows);
  result.labels.append(columns);
  auto sizeOf = [&](int label) {
    const Term &owner = left.has(label) ? left : right;
    return owner.tensor.size(owner.axisOf(label));
  };
  result.tensor =
      b.reshape(result.tensor, llvm::map_to_vector(result.labels, sizeOf));
  return result;
}

static void convertEinsum(Node &node, GraphBuilder &b) {
  std::string equation = node.text("equation").str();
  llvm::erase_if(equation, llvm::isSpace);
  auto [given, wanted] = StringRef(equation).split("->");
  SmallVector<StringRef> texts;
  given.split(texts, ',');
  if (texts.size() != node.inputs().size())
    refuse("the equation '{0}' has {1} terms for {2} inputs", equation,
           texts.size(), node.inputCount());

  SmallVector<Term> terms;
  std::map<int, Dim> sizes;
  std::map<int, int> uses;
  for (auto [text, x] : llvm::zip(texts, node.inputs())) {
    GraphBuilder::requireSameType(x, node.input(0));
    Labels labels =
        parseLabels(text, [&](int64_t letters) { return x.rank() - letters; });
    b.require(std::ssize(labels) == x.rank(), "term '{}' does not fit shape {}",
              {text, x.shape()});
    for (auto [label, size] : llvm::zip(labels, x.shape()))
      sizes[label] =
          uses[label]++ ? b.broadcastShapes(sizes[label], size).front() : size;
    const Term &term = terms.emplace_back(Term{b.widen(x), labels});
    for (auto [label, size] : llvm::zip(labels, x.shape()))
      b.require(nn::isEqual(size, x.size(term.axisOf(label))),
                "term '{}' takes a diagonal of unequal axes in shape {}",
                {text, x.shape()});
  }
  Labels output;
  if (StringRef(equation).contains("->"))
    output = parseLabels(wanted, [&](int64_t) {
      return uses.empty() ? 0 : -uses.begin()->first;
    });
  else
    for (auto [label, count] : uses)
      if (label < 0 || count == 1)
        output.push_back(label);
  for (int label : output)
    if (!uses.contains(label) || llvm::count(output, label) > 1)
      refuse("the result of '{0}' has a letter twice, or one that no input has",
             equation);

  auto sizeOf = [&](int label) { return sizes[label]; };
  Term result;
  for (auto [number, term] : llvm::enumerate(terms)) {
    auto isNeededLater = [&](int label) {
      return llvm::is_contained(output, label) ||
             llvm::any_of(llvm::drop_begin(terms, number + 1),
                          [&](const Term &later) { return later.has(label); });
    };
    term.tensor =
        b.broadcast(term.tensor, llvm::map_to_vector(term.labels, sizeOf));
    Term next = simplify(b, term, [&](int label) {
      return isNeededLater(label) || result.has(label);
    });
    result = number == 0 ? next : contract(b, result, next, isNeededLater);
  }
  Tensor y =
      b.reshape(arrange(b, result,
                        llvm::map_to_vector(
                            output, [](int label) { return Labels{label}; })),
                llvm::map_to_vector(output, sizeOf));
  node.setOutput(b.cast(y, node.input(0).elementType()));
}

void registerEinsum(Registry &registry) {
  registry.add("Einsum", 12, convertEinsum,
               "Operands are multiplied from left to right.");
}

} // namespace oc::frontend
