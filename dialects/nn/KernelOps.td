// Kernels, and where their results are.

// Without `OpAsmOpInterface`, results would be printed under the names below.
def NN_KernelOp : NN_Op<"kernel", [Pure, IsolatedFromAbove, SingleBlock,
                                   OpAsmOpInterface]> {
  let summary = "Ops that run as one loop nest";
  let description = [{
    Only the operands and the results are in memory. The body has at most one
    anchor, which reads its operands as its interface says. The ops that depend
    on it, the epilogue, are pointwise, or reshape or transpose the only value
    that is live at that point. The last op may be an `nn.insert`.

    A kernel that neither inserts nor reuses may store `byproducts` too. They
    have the shape of `result`, and no view lies between them and it.

    `places` has one for each result, or is absent until memory is planned.

    Once it is outlined, a kernel has no body. It calls `function`, and keeps its
    `nodes` and its `traffic`, the bytes of data and of weights, for profiles. If
    that function has other symbols than the kernel, `sizes` has their values.
  }];
  let arguments = (ins Variadic<NN_Tensor>:$inputs,
                       OptionalAttr<TypedArrayAttrBase<NN_PlaceAttr,
                                                       "places">>:$places,
                       OptionalAttr<NN_ScheduleAttr>:$schedule,
                       OptionalAttr<FlatSymbolRefAttr>:$function,
                       OptionalAttr<NN_DimsAttr>:$sizes,
                       OptionalAttr<StrArrayAttr>:$nodes,
                       OptionalAttr<NN_DimsAttr>:$traffic);
  let results = (outs NN_Tensor:$result, Variadic<NN_Tensor>:$byproducts);
  let regions = (region MaxSizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$types,
                                 "::mlir::ValueRange":$inputs), [{
    $_state.addTypes(types);
    $_state.addOperands(inputs);
    $_state.addRegion();
  }]>];
  let assemblyFormat = [{
    ($function^)? `(` $inputs `)` `` custom<Places>($places) attr-dict `:`
    functional-type($inputs, results) ($region^)?
  }];
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getType() { return getResult().getType(); }
    /// The number of the operand whose memory the result takes over.
    std::optional<uint64_t> getReused();
    void setReused(uint64_t operand);
    /// The names of the ONNX nodes that the body comes from, in order.
    ::llvm::SmallVector<::llvm::StringRef> getNodeNames();

    // The others need a body.

    /// The anchor in the body, or null.
    AnchorOpInterface getAnchor();
    /// The values in the body that become the results.
    ::mlir::OperandRange getAllYielded();
    /// The one that becomes `result`.
    Tensor getYielded() { return getAllYielded().front(); }
    /// What is stored: that value, or the part that is inserted into it.
    Tensor getStored();
    /// What the loops run over: the anchor's result, or else what is stored.
    Tensor getDomain();
    /// The ops between the domain and what is stored, in order.
    ::llvm::SetVector<::mlir::Operation *> getEpilogue();
  }];
  let hasRegionVerifier = 1;
}

def NN_InsertOp : NN_Op<"insert", [Pure, HasParent<"KernelOp">,
                                   SameOperandsAndResultElementType]> {
  let summary = "Makes a kernel write a part of its result";
  let description = [{
    `part` is the box of the result that begins at `starts`, and lies inside it.
    The other elements are those of `whole`, in row-major order, as far as it has
    any. The rest are undefined.

    The kernel reuses `whole`. It may also read slices of it that are apart from
    the box.
  }];
  let arguments = (ins NN_Tensor:$part, Optional<NN_Tensor>:$whole,
                       NN_DimsAttr:$starts);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $part (`into` $whole^)? `at` $starts attr-dict `:` type($part)
    (`into` type($whole)^)? `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_YieldOp : NN_Op<"yield", [Pure, Terminator, HasParent<"KernelOp">]> {
  let summary = "Gives a kernel's results";
  let arguments = (ins Variadic<NN_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
