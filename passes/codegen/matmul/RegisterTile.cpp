#include "passes/codegen/matmul/RegisterTile.h"

#include "passes/codegen/matmul/ByteProducts.h"
#include "passes/codegen/matmul/HalfProducts.h"

namespace oc::codegen {

RegisterTile::RegisterTile(IndexSpace &space, TileShape shape, Type element,
                           bool inWords)
    : shape(shape), sums(shape.rows * shape.vectors,
                         splat(Lanes::of(space.code, element, 0))),
      space(space), inWords(inWords) {}

Index TileShape::columnsFrom(IndexSpace &space, const Dim &firstVector,
                             const Dim &count) const {
  Dim available = nn::ceilDiv(count, space.code.lanes);
  Index columns;
  for (int64_t i = 0; i < vectors; ++i) {
    Dim vector = firstVector + i;
    if (nn::mod(available, vectors) != 0)
      vector = space.pin(nn::min(vector, available - 1), available);
    columns.push_back(vector * space.code.lanes + space.lane());
  }
  return columns;
}

void RegisterTile::accumulate(function_ref<Lanes(int64_t)> left,
                              function_ref<Prepared(int64_t)> right) {
  // The shorter side stays in registers while the other one passes.
  if (shape.rows < shape.vectors && !inWords) {
    auto factors = llvm::map_to_vector(
        llvm::seq(shape.rows), [&](int64_t row) { return splat(left(row)); });
    for (int64_t vector : llvm::seq(shape.vectors)) {
      Lanes x = right(vector).front();
      for (int64_t row : llvm::seq(shape.rows)) {
        Lanes &sum = sums[row * shape.vectors + vector];
        sum = multiplyAdd(factors[row], x, sum);
      }
      space.code.keepOrder();
    }
    return;
  }
  auto vectors = llvm::map_to_vector(llvm::seq(shape.vectors), right);
  Lanes *sum = sums.begin();
  for (int64_t row = 0; row < shape.rows; ++row) {
    Lanes factor = splat(left(row));
    for (const Prepared &vector : vectors) {
      *sum = !inWords         ? multiplyAdd(factor, vector[0], *sum)
             : sum->isFloat() ? addHalfProducts(factor, vector, *sum)
                              : addByteProducts(factor, vector, *sum);
      ++sum;
    }
  }
}

void RegisterTile::steps(const Dim &count, function_ref<void(Dim)> body) {
  // A core that runs two threads is bound by instructions, counters included.
  // Small tiles are for the edges of a matrix, or else bound by memory.
  bool isLarge =
      std::ssize(sums) * 3 >= space.code.target.accumulators * 2 &&
      (!inWords || space.code.target.multipliesWords(sums[0].isFloat()));
  if (!isLarge)
    return space.loop(count, sums, body);
  space.unrolledLoop(count, 4, sums, [&](const Dim &step) {
    body(step);
    // Otherwise LLVM would take the next step's loads, which are adjacent,
    // along with this one's, and spill them.
    space.code.keepOrder();
  });
}

Dim RegisterTile::offsetOf(size_t sum, const Dim &pitch) const {
  auto [row, vector] = std::div(static_cast<int64_t>(sum), shape.vectors);
  return pitch * row + vector * space.code.lanes + space.lane();
}

void RegisterTile::load(const Buffer &buffer, const Dim &offset,
                        const Dim &pitch) {
  for (auto [number, sum] : llvm::enumerate(sums))
    sum = buffer.load(offset + offsetOf(number, pitch));
}

void RegisterTile::store(const Buffer &buffer, const Dim &offset,
                         const Dim &pitch) const {
  for (auto [number, sum] : llvm::enumerate(sums))
    buffer.store(offset + offsetOf(number, pitch), sum);
}

void coverRows(IndexSpace &space, const Dim &firstRow, const Dim &totalRows,
               int64_t fullRows, function_ref<void(Dim, int64_t)> emitTile) {
  std::optional<int64_t> rest = nn::mod(totalRows, fullRows).asConstant();
  if (rest == 0)
    return emitTile(0, fullRows);
  Dim count = space.pin(nn::min(totalRows - firstRow, fullRows), fullRows + 1);
  Dim isShort = nn::isLess(count, fullRows);
  space.when(1 - isShort, {}, [&] { emitTile(0, fullRows); });
  space.when(isShort, {}, [&] {
    if (rest)
      return emitTile(0, *rest);
    // Where each sample has many rows, the few that are left cost little one
    // by one. A single sample gets a tile that fits.
    if (int64_t each = totalRows.estimate(1);
        each >= 8 * fullRows && nn::mod(totalRows, each) == 0) {
      int64_t usual = each % fullRows;
      Dim isUsual = usual > 1 ? nn::isEqual(count, usual) : 0;
      space.when(isUsual, {}, [&] { emitTile(0, usual); });
      return space.loop((1 - isUsual) * count, {},
                        [&](const Dim &row) { emitTile(row, 1); });
    }
    // One tile for each bit that is set in the count.
    for (auto rows =
             static_cast<int64_t>(llvm::bit_floor<uint64_t>(fullRows - 1));
         rows > 0; rows /= 2) {
      Dim first = nn::floorDiv(count, 2 * rows) * (2 * rows);
      space.when(nn::isLess(first + rows - 1, count), {},
                 [&] { emitTile(first, rows); });
    }
  });
}

} // namespace oc::codegen
