// Kernels, and where their results are.

def NN_KernelOp : NN_Op<"kernel", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "Ops that run as one loop nest";
  let description = [{
    Only the operands and the result are in memory. The body has at most one
    anchor, which reads its operands as its interface says. The ops that depend
    on it, the epilogue, are pointwise, or reshape or transpose the only value
    that is live at that point. The last op may be an `nn.insert`.

    The result has one of three places. It takes over the memory of the operand
    whose number is `reused`, which nothing may read afterwards. Or it goes to a
    `slot` of working memory, which kernels may share. Or it is the `output` of
    that number, of the model or of the control flow that it is in.

    Once it is outlined, a kernel has no body. It calls `function`, and keeps its
    `nodes` and its `traffic`, the bytes of data and of weights, for profiles.
  }];
  let arguments = (ins Variadic<NN_Tensor>:$inputs, OptionalAttr<I64Attr>:$slot,
                       OptionalAttr<I64Attr>:$output,
                       OptionalAttr<I64Attr>:$reused,
                       OptionalAttr<NN_ScheduleAttr>:$schedule,
                       OptionalAttr<FlatSymbolRefAttr>:$function,
                       OptionalAttr<StrArrayAttr>:$nodes,
                       OptionalAttr<NN_DimsAttr>:$traffic);
  let results = (outs NN_Tensor:$result);
  let regions = (region MaxSizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "::mlir::Type":$type,
                                 "::mlir::ValueRange":$inputs), [{
    $_state.addTypes(type);
    $_state.addOperands(inputs);
    $_state.addRegion();
  }]>];
  let assemblyFormat = [{
    ($function^)? `(` $inputs `)` (`slot` $slot^)? (`output` $output^)?
    (`reuses` $reused^)? attr-dict `:` functional-type($inputs, $result)
    ($region^)?
  }];
  let extraClassDeclaration = [{
    bool hasPlace() { return getSlot() || getOutput() || getReused(); }
    /// The names of the ONNX nodes that the body comes from, in order.
    ::llvm::SmallVector<::llvm::StringRef> getNodeNames();
    /// False if the result's memory can be laid out when a call starts: its
    /// size depends on no data, and no control flow is around it.
    bool isReservedLate();

    // The others need a body.

    /// The anchor in the body, or null.
    AnchorOpInterface getAnchor();
    /// The value in the body that becomes the result.
    Tensor getYielded();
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
  let summary = "Gives a kernel's result";
  let arguments = (ins NN_Tensor:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}
