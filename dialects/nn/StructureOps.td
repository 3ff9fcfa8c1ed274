// Ops that make tensors and tie them to symbolic sizes.

def NN_ConstantOp : NN_Op<"constant", [Pure, ConstantLike,
                                       AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor that is known at compile time";
  let description = [{
    A small or uniform value is `dense`. A large one stays outside the IR: a
    `#nn.blob` in a file, or a `dense_resource` in memory.
  }];
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_IotaOp : NN_Op<"iota", [Pure]> {
  let summary = "The vector 0, 1, 2, ...";
  let results = (outs 1DTensorOf<[I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def NN_DimOp : NN_Op<"dim", [Pure]> {
  let summary = "A small tensor whose elements are symbolic integers";
  let arguments = (ins NN_DimsAttr:$elements);
  let results = (outs StaticShapeTensorOf<[I1, I32, I64]>:$result);
  let assemblyFormat = "$elements attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def NN_BindDimOp : NN_Op<"bind_dim", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a symbol the value of a tensor's one element";
  let description = [{
    Later ops may use `data(symbol)` in types and attributes. Such a use is not
    an SSA use, so this op has a side effect to keep it in place.
  }];
  let arguments = (ins 0DTensorOf<[I64]>:$input, StrAttr:$symbol);
  let assemblyFormat = "$symbol `=` $input attr-dict `:` type($input)";
}

def NN_BindKeyOp : NN_Op<"bind_key", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a symbol 64 random bits, which are new in each call";
  let description = [{
    They are a hash of `stream`, the call's number and the caller's seed. With
    `own_seed` the caller's is left out. Within a call they do not change.
  }];
  let arguments = (ins StrAttr:$symbol, I64Attr:$stream, UnitAttr:$own_seed);
  let assemblyFormat = "$symbol `stream` $stream attr-dict";
}

def NN_CheckOp : NN_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the call with an error unless a condition holds";
  let description = [{
    No expression in `conditions` may be zero. The error's text is the op's
    location, then `message` with each `{}` replaced by the next of `values`
    and `{{` by a brace.
  }];
  let arguments = (ins NN_DimsAttr:$conditions, StrAttr:$message,
                       NN_DimsAttr:$values);
  let assemblyFormat = "$conditions `else` $message $values attr-dict";
  let hasVerifier = 1;
}
