// Anchors whose elements are computed in order, each from those before it.

def NN_ScanOp : NN_AnchorOp<"scan", [], [SameOperandsAndResultType]> {
  let summary = "Combines each element with all before it on axis 1";
  let arguments = (ins NN_Reduction:$kind, 3DTensorOf<NN_Numbers>:$input);
  let results = (outs 3DTensorOf<NN_Numbers>:$result);
  let assemblyFormat = "$kind $input attr-dict `:` type($result)";
}

def NN_ScatterOp : NN_AnchorOp<"scatter", ["getAccess", "allowsEpilogue"], [
    AllTypesMatch<["input", "result"]>,
    AllElementTypesMatch<["input", "updates"]>]> {
  let summary = "Replaces rows of a matrix, or combines them with others";
  let description = [{
    In order, each row of `updates` goes to the row that `indices` gives for it.
    It is dropped if there is no such row. The op has no epilogue.
  }];
  let arguments = (ins NN_Tensor:$input, 1DTensorOf<[I64]>:$indices,
                       NN_Tensor:$updates, OptionalAttr<NN_Reduction>:$kind);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $updates `into` $input `[` $indices `]` (`by` $kind^)? attr-dict `:`
    type($updates) `into` type($input) `,` type($indices)
  }];
  let hasVerifier = 1;
}

def NN_SortOp : NN_AnchorOp<"sort", ["getAccess"]> {
  let summary = "The positions of each row's smallest elements, in their order";
  let description = [{
    Equal elements keep their order. The result's rows may be shorter than the
    input's, but not longer. `counts` says how many of each row's results are
    needed, and the others may then be any of its positions.
  }];
  let arguments = (ins 2DTensorOf<NN_Integers>:$input,
                       Optional<1DTensorOf<[I64]>>:$counts);
  let results = (outs 2DTensorOf<[I64]>:$result);
  let assemblyFormat = [{
    $input (`counts` $counts^)? attr-dict `:` type($input) (`,` type($counts)^)?
    `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_NonZeroOp : NN_AnchorOp<"nonzero", []> {
  let summary = "The positions at which a vector is true, in their order";
  let description = [{
    The result has as many of them as fit, and is filled up with zeros.
  }];
  let arguments = (ins 1DTensorOf<[I1]>:$input);
  let results = (outs 1DTensorOf<[I64]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def NN_SuppressOp : NN_AnchorOp<"suppress", ["getAccess", "getTerms"]> {
  let summary = "Keeps each box that overlaps no kept box before it";
  let description = [{
    `boxes` is `[rows, n, 4]`, with both lower coordinates and then both upper
    ones, and the result is `[rows, n]`. Only `candidates` can be kept, and at
    most `limit` in a row. Boxes overlap if their intersection is more than
    `threshold` times their union.
  }];
  let arguments = (ins 3DTensorOf<[F32]>:$boxes, 2DTensorOf<[I1]>:$candidates,
                       0DTensorOf<[F32]>:$threshold, 0DTensorOf<[I64]>:$limit);
  let results = (outs 2DTensorOf<[I1]>:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}
