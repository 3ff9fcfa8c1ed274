// Ops that move elements without computing on them.

class NN_ViewOp<string mnemonic, list<Trait> traits = []>
    : NN_Op<mnemonic, traits # [Pure, SameOperandsAndResultElementType,
                                DeclareOpInterfaceMethods<NN_ViewOpInterface>]> {
  let results = (outs NN_Tensor:$result);
}

def NN_BroadcastOp : NN_ViewOp<"broadcast"> {
  let summary = "Repeats a tensor along its axes of size 1";
  let description = [{
    The ranks are equal. At run time each axis of `input` has size 1 or the
    result's size; where the types do not tell which, an `nn.check` comes first.
  }];
  let arguments = (ins NN_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_ReshapeOp : NN_ViewOp<"reshape"> {
  let summary = "Gives another shape to the same elements in row-major order";
  let arguments = (ins NN_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def NN_TransposeOp : NN_ViewOp<"transpose", [InferTypeOpAdaptor]> {
  let summary = "Reorders the axes of a tensor";
  let description = [{
    Axis `i` of the result is axis `order[i]` of `input`. `order` names every
    axis of `input` exactly once.
  }];
  let arguments = (ins NN_Tensor:$input, DenseI64ArrayAttr:$order);
  let assemblyFormat = "$input $order attr-dict `:` type($input)";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def NN_SliceOp : NN_ViewOp<"slice"> {
  let summary = "Takes evenly spaced elements along each axis";
  let description = [{
    Position `i` on an axis of the result is position `start + i * step` of
    `input`, which is always inside it. A step may be negative.
  }];
  let arguments = (ins NN_Tensor:$input, NN_DimsAttr:$starts,
                       NN_DimsAttr:$steps);
  let assemblyFormat = [{
    $input `from` $starts `step` $steps attr-dict `:` type($input) `to` type($result)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_UnpackOp : NN_ViewOp<"unpack"> {
  let summary = "Views weights that are stored in panels of columns";
  let description = [{
    `input` has the shape `[..., panels, ..., width]`, with `panels` at `axis`.
    The result lacks that axis, and its column `n` is column `n mod width` of
    panel `n floordiv width`. The last panel may have unused columns.

    With `interleave`, that many rows share a row of `input`, where the elements
    of one column are adjacent.

    `small_pairs` promises that each two adjacent elements of `input`, from an
    even position on, add up to at most 128 in magnitude.

    It is never evaluated at compile time, since that would undo the packing.
  }];
  let arguments = (ins NN_Tensor:$input, I64Attr:$axis,
                       DefaultValuedAttr<I64Attr, "1">:$interleave,
                       UnitAttr:$small_pairs);
  let extraClassDeclaration = [{
    /// The columns in a panel.
    int64_t getWidth() {
      return getInput().getType().getShape().back() / int64_t(getInterleave());
    }
  }];
  let assemblyFormat = [{
    $input `axis` `=` $axis attr-dict `:` type($input) `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_FieldsOp : NN_Op<"fields", [Pure]> {
  let summary = "Splits the rows of a matrix of words into rows of bit fields";
  let description = [{
    Row `i` of the result is field `i mod n` of row `i floordiv n`, where a word
    has `n` fields of `bits` each and the lowest is the first. Weights under this
    op stay packed in memory.
  }];
  let arguments = (ins 2DTensorOf<[I32]>:$input, I64Attr:$bits);
  let results = (outs 2DTensorOf<[UI8]>:$result);
  let extraClassDeclaration = [{
    int64_t getFieldsPerWord() { return 32 / int64_t(getBits()); }
  }];
  let assemblyFormat = [{
    $input `bits` `=` $bits attr-dict `:` type($input) `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_ConcatOp : NN_Op<"concat", [Pure, InferTypeOpAdaptor,
                                   SameOperandsAndResultElementType]> {
  let summary = "Joins tensors along an axis";
  let description = [{ The sizes of all other axes are equal. }];
  let arguments = (ins Variadic<NN_Tensor>:$inputs, I64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$inputs `axis` `=` $axis attr-dict `:` type($inputs)";
  let hasFolder = 1;
}

def NN_GatherOp : NN_Op<"gather", [Pure, InferTypeOpAdaptor]> {
  let summary = "Reads elements at positions that other tensors give";
  let description = [{
    The `indices` have one shape and index consecutive axes of `input`, starting
    at `axis`. In the result their shape replaces those axes. A negative index
    counts from the end. One that is out of range reads some element of the
    axis, which must not be empty.
  }];
  let arguments = (ins NN_Tensor:$input, Variadic<NN_IndexTensor>:$indices,
                       I64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $input `[` $indices `]` `axis` `=` $axis attr-dict `:` type($input) `,` type($indices)
  }];
}
