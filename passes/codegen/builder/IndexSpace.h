// Symbolic indices in generated code.
//
// Emitters compute positions as `Dim`s, where a chain of views simplifies and
// the relation between a vector's lanes stays visible. Only what is left of an
// expression is turned into instructions.

#pragma once

#include "dialects/nn/Window.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/codegen/builder/Lanes.h"

#include <map>

namespace oc::codegen {

using nn::Dim;
using nn::Index;
using nn::Shape;

/// The lanes that hold an element, of which there is at least one. The default
/// value means all. Other lanes never touch memory, and hold any value.
using Mask = Lanes;

/// An expression in the form `uniform + lane * stride + irregular`.
struct LaneSplit {
  Dim uniform, stride, irregular;
};

class IndexSpace {
public:
  explicit IndexSpace(FunctionBuilder &code);

  /// Each lane's own number. In scalar code it is 0.
  const Dim &lane() const { return laneNumber; }
  bool varies(ArrayRef<Dim> index) const;
  LaneSplit split(const Dim &dim) const;

  void define(const Dim &symbol, Lanes value);
  /// Also forgets all that was computed from the symbol's earlier value.
  void redefine(const Dim &symbol, Lanes value);
  bool isDefined(const Dim &symbol) const { return values.contains(symbol); }
  /// A new symbol for `value`, which lies in `[0, limit)`.
  Dim name(Lanes value, const Dim &limit);
  /// `dim` as a symbol, for when only the caller knows that it is below
  /// `limit`.
  Dim pin(const Dim &dim, const Dim &limit);

  /// `dim` for each lane by itself, unless it depends on a vector of data.
  std::optional<Index> perLane(const Dim &dim) const;

  /// Computes `dim` once, outside the loops that it does not depend on.
  Lanes evaluate(const Dim &dim);
  Lanes isTrue(const Dim &condition);
  /// Tests that `position` is in `[0, size)`.
  Lanes isInside(const Dim &position, const Dim &size);
  /// Tests that a tap's `source` is inside the input, or gives null if it must
  /// be.
  Lanes isInside(const nn::Window &window, ArrayRef<Dim> source);
  /// The length of the block at `first` when `total` is cut into blocks of
  /// `size`, in a form that shows whether it is whole vectors.
  Dim blockLength(const Dim &total, const Dim &first, int64_t size) const;
  /// The lanes whose `position` is below `limit`.
  Mask below(const Dim &position, const Dim &limit);

  /// As the functions of `FunctionBuilder`, but with no op for what is known
  /// statically.
  void loop(const Dim &count, MutableArrayRef<Lanes> carried,
            function_ref<void(Dim)> body);
  void when(const Dim &condition, MutableArrayRef<Lanes> carried,
            function_ref<void()> body);
  /// A loop whose body is there `factor` times, then one for the steps left.
  void unrolledLoop(const Dim &count, int64_t factor,
                    MutableArrayRef<Lanes> carried,
                    function_ref<void(Dim)> body);
  /// A loop for each axis of `shape`.
  void loops(ArrayRef<Dim> shape, MutableArrayRef<Lanes> carried,
             function_ref<void(Index)> body);
  /// Visits `[0, count)` in whole vectors, then in a masked one if need be.
  void vectorLoop(const Dim &count, MutableArrayRef<Lanes> carried,
                  function_ref<void(Dim, Mask)> body);

  /// If set, is told for each value that might not fit 64 bits whether it does.
  std::function<void(Lanes fits)> watchOverflow;
  /// If set, must define each symbol that is used before it has a value.
  std::function<void(const Dim &)> defineUnknown;

  FunctionBuilder &code;

private:
  Block *home(const Dim &dim) const;
  /// The value modulo 2^64, which is all that a part of a polynomial needs.
  Lanes evaluateWrapping(const Dim &dim);
  /// The value as an f64, which does not wrap.
  Lanes approximate(const Dim &dim);
  Lanes approximateProduct(Dim::Term term);
  void moveHome(const Dim &dim);
  Lanes compute(const Dim &dim);
  Lanes computeAtom(const nn::Atom &atom);

  Dim laneNumber;
  int64_t symbolCount = 0;
  struct Known {
    Lanes value;
    bool isWatched = false;
    Lanes approximation;
  };
  std::map<Dim, Known, nn::DimOrder> values;
};

} // namespace oc::codegen
