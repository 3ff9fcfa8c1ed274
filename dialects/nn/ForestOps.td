// Ensembles of decision trees.
//
// Trees compare integers, which is exact whatever the floating-point mode. The
// key of a float is its magnitude's bits with its sign, so both zeros have 0.
// That of any NaN is the largest integer.

def NN_ForestOp : NN_AnchorOp<"forest", [],
    [AllElementTypesMatch<["values", "result"]>]> {
  let summary = "Combines the leaves that each row reaches in some trees";
  let description = [{
    `input` is `[rows, features]` and the result is `[rows, targets]`. The other
    operands are constants.

    A row starts at each of `roots`. A row of `nodes` is a feature, the start and the
    end of an increasing run of `bounds`, and two children. The row goes to the first
    if its key for that feature is greater than an even number of those bounds, and
    else to the second. A root or child is a node, which comes after its parents, or
    is `-1 - leaf`.

    A leaf has a row of `values`, for the targets from its element of `starts` on.
    Each target's values are combined in the order of `roots`, from the identity.
  }];
  let arguments = (ins NN_Reduction:$kind, 2DTensorOf<[F32, F64]>:$input,
                       1DTensorOf<[I32]>:$roots, 2DTensorOf<[I32]>:$nodes,
                       1DTensorOf<[I32, I64]>:$bounds, 1DTensorOf<[I32]>:$starts,
                       2DTensorOf<[F32, F64]>:$values);
  let results = (outs 2DTensorOf<[F32, F64]>:$result);
  let assemblyFormat = [{
    $kind operands attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_PackedForestOp : NN_AnchorOp<"packed_forest", ["getAccess", "getTerms"],
    [AllElementTypesMatch<["values", "result"]>]> {
  let summary = "An `nn.forest` with the tables that its kernel reads";
  let description = [{
    `ForestTables.h` specifies the tables. They are not checked, so only
    `nn-pack-forests` should write them. Those from `searches` on are empty if the
    trees can only be walked. No tree has more than `leaves` leaves, a block of rows
    needs `sets` sets, and a row's walks take about `depth` steps in all.
  }];
  let arguments = (ins NN_Reduction:$kind, 2DTensorOf<[F32, F64]>:$input,
                       2DTensorOf<[I32]>:$trees, 2DTensorOf<[F32, F64]>:$values,
                       1DTensorOf<[I32]>:$starts, 1DTensorOf<[I32]>:$columns,
                       2DTensorOf<[I32, I64]>:$steps, 2DTensorOf<[I32]>:$searches,
                       1DTensorOf<[I32, I64]>:$cuts, 1DTensorOf<[I32]>:$parities,
                       2DTensorOf<[UI16]>:$splits, I64Attr:$categories,
                       I64Attr:$leaves, I64Attr:$sets, I64Attr:$depth);
  let results = (outs 2DTensorOf<[F32, F64]>:$result);
  let assemblyFormat = [{
    $kind operands attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}
