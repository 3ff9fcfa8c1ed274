#ifndef OC_RT_OPS
#define OC_RT_OPS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RT_Dialect : Dialect {
  let name = "rt";
  let cppNamespace = "::oc::rt";
  let summary = "The services of the runtime that a model's entry function uses";
  let description = [{
    These ops appear only in the entry function, and act on the context of the
    call in progress. One that fails leaves a message there and returns from the
    function.
  }];
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// The entry function's name.
    static constexpr ::llvm::StringLiteral entryName = "oc_entry";
    /// The symbol at the start of the weights.
    static constexpr ::llvm::StringLiteral weightsName = "oc_weights";
    /// On the module: the names and tensor types of the inputs and outputs,
    /// each as an array of `[name, type, form]`.
    static constexpr ::llvm::StringLiteral inputsAttrName = "rt.inputs";
    static constexpr ::llvm::StringLiteral outputsAttrName = "rt.outputs";
    /// On the module, if the last of those are states: the `nn.state` of each.
    static constexpr ::llvm::StringLiteral statesAttrName = "rt.states";
    /// On the module: for each output, the number of the input that it may be
    /// computed over, or -1. It is absent if there is none.
    static constexpr ::llvm::StringLiteral tiesAttrName = "rt.ties";
    /// On the module: how many blocks the context needs.
    static constexpr ::llvm::StringLiteral blocksAttrName = "rt.blocks";
    /// On the module, once these ops are lowered: an array of
    /// `[offset, constant]` that says what to put after `weightsName`.
    static constexpr ::llvm::StringLiteral weightsAttrName = "rt.weights";
    /// On the module at that point, if it has any `rt.call`: their `node`s, by
    /// whose numbers the runtime knows them.
    static constexpr ::llvm::StringLiteral nodesAttrName = "rt.nodes";

    /// On a kernel's function, each as `#nn.dims`: the sizes that it takes; its
    /// tasks, work, scratch bytes, operations and those on bytes; and integers
    /// that it computes, which must fit 64 bits.
    static constexpr ::llvm::StringLiteral sizesAttrName = "rt.sizes";
    static constexpr ::llvm::StringLiteral demandsAttrName = "rt.demands";
    static constexpr ::llvm::StringLiteral integersAttrName = "rt.integers";
    /// On such a function, if it writes only a part of its result.
    static constexpr ::llvm::StringLiteral partialAttrName = "rt.partial";
    /// On such a function: the number of the operand whose buffer may be the
    /// result's too.
    static constexpr ::llvm::StringLiteral updatesAttrName = "rt.updates";
  }];
}

def RT_Buffer : TypeDef<RT_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "the address of a tensor's elements";
}

class RT_Op<string mnemonic, list<Trait> traits = []>
    : Op<RT_Dialect, mnemonic, traits>;

def RT_InputOp : RT_Op<"input"> {
  let summary = "The contiguous elements of an input";
  let description = [{ The `rt.output` that is tied to it may move them. }];
  let arguments = (ins I64Attr:$number);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$number attr-dict";
}

def RT_InputSizeOp : RT_Op<"input_size", [Pure]> {
  let summary = "The size of an input's axis";
  let description = [{
    A state with spare rows has its length as one more size, here and in
    `rt.output_shape`.
  }];
  let arguments = (ins I64Attr:$number, I64Attr:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$number `axis` $axis attr-dict";
}

def RT_WeightOp : RT_Op<"weight", [Pure]> {
  let summary = "A constant in the library's read-only weights";
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "attr-dict $value";
}

def RT_ArenaOp : RT_Op<"arena", [PredOpTrait<"has a slot for each size",
    CPred<"$_op.getNumOperands() == $_op.getNumResults() + 1">>]> {
  let summary = "Lays out slots of the given byte sizes in the context's arena";
  let description = [{ A function has at most one. A failure is blamed on that one of `nodes` whose
    number is `largest`.
  }];
  let arguments = (ins Variadic<Index>:$sizes, Index:$largest, StrArrayAttr:$nodes);
  let results = (outs Variadic<RT_Buffer>:$slots);
  let assemblyFormat = [{
    `(` $sizes `)` `largest` $largest `of` $nodes attr-dict `:` type($slots)
  }];
}

def RT_ReserveOp : RT_Op<"reserve"> {
  let summary = "A block of the context's, for a size that depends on data";
  let description = [{ The earlier contents of that `block` are lost. }];
  let arguments = (ins I64Attr:$block, Index:$size);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$block `(` $size `)` attr-dict";
}

def RT_ExtendOp : RT_Op<"extend"> {
  let summary = "Makes room for `size` bytes after the first `kept` of a block";
  let description = [{ The result is that room. The block may move. }];
  let arguments = (ins I64Attr:$block, Index:$kept, Index:$size);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$block `after` $kept `(` $size `)` attr-dict";
}

def RT_CopyOp : RT_Op<"copy"> {
  let summary = "Copies bytes, and describes that to the context's observer";
  let arguments = (ins RT_Buffer:$source, RT_Buffer:$target, Index:$size,
                       StrAttr:$nodes);
  let assemblyFormat = "$source `to` $target `(` $size `)` `for` $nodes attr-dict";
}

def RT_SwapOp : RT_Op<"swap"> {
  let summary = "Exchanges a block that has been written with the one before it";
  let arguments = (ins I64Attr:$block);
  let assemblyFormat = "$block attr-dict";
}

def RT_BlockOp : RT_Op<"block"> {
  let summary = "The contents of a block, until it next changes";
  let arguments = (ins I64Attr:$block);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$block attr-dict";
}

def RT_OutputOp : RT_Op<"output"> {
  let summary = "Memory for an output, from the caller or the context";
  let arguments = (ins I64Attr:$number, Index:$size);
  let results = (outs RT_Buffer:$result);
  let assemblyFormat = "$number `(` $size `)` attr-dict";
}

def RT_OutputShapeOp : RT_Op<"output_shape"> {
  let summary = "Tells the caller an output's shape, which omits sizes of -1";
  let description = [{ It fails if the caller has asked for another. }];
  let arguments = (ins I64Attr:$number, Variadic<Index>:$sizes);
  let assemblyFormat = "$number `(` $sizes `)` attr-dict";
}

def RT_SameOp : RT_Op<"same", [Pure]> {
  let summary = "1 if two buffers start at one address, else 0";
  let arguments = (ins RT_Buffer:$lhs, RT_Buffer:$rhs);
  let results = (outs Index:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
}

def RT_ReadOp : RT_Op<"read"> {
  let summary = "Reads a 64-bit integer that a kernel has computed";
  let arguments = (ins RT_Buffer:$buffer);
  let results = (outs Index:$result);
  let assemblyFormat = "$buffer attr-dict";
}

def RT_RandomKeyOp : RT_Op<"random_key"> {
  let summary = "The bits that `nn.bind_key` describes";
  let arguments = (ins I64Attr:$stream, UnitAttr:$own_seed);
  let results = (outs Index:$result);
  let assemblyFormat = "$stream attr-dict";
}

def RT_CheckOp : RT_Op<"check"> {
  let summary = "Fails with a message, in the format of `nn.check`, unless a condition holds";
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `else` $message `(` $values `)` attr-dict";
}

def RT_PollOp : RT_Op<"poll"> {
  let summary = "Fails if the call has been cancelled";
  let description = [{ A launch does this too. A loop may have none. }];
  let assemblyFormat = "attr-dict";
}

def RT_CallOp : RT_Op<"call", [AttrSizedOperandSegments, PredOpTrait<
    "gives a size for each that it expects",
    CPred<"::llvm::cast<CallOp>($_op).getExpected().size() == "
          "$_op.getNumResults()">>]> {
  let summary = "Runs the function that the program supplies for a node";
  let description = [{
    `node` is `[name, callee, opset, parameters, inputs, outputs]`, as in
    `nn.call`. The last two are like `rt.inputs`, with the type `none` for an
    input that is left out.

    `sizes` has those of all `buffers`, one after another. `expected` has the
    same for the outputs, with -1 where the function decides, and the results are
    the sizes that they got. Their elements are in the blocks from `block` on.
  }];
  let arguments = (ins ArrayAttr:$node, I64Attr:$block,
                       Variadic<RT_Buffer>:$buffers, Variadic<Index>:$sizes,
                       Variadic<Index>:$expected);
  let results = (outs Variadic<Index>:$given);
  let assemblyFormat = [{
    `(` $buffers `)` `[` $sizes `]` `to` $block `[` $expected `]` `for` $node
    attr-dict (`:` type($given)^)?
  }];
}

def RT_LaunchOp : RT_Op<"launch", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel's tasks on the context's threads, and waits";
  let description = [{
    The kernel takes `buffers` as flat memrefs, then `sizes`, then `scratch`
    bytes that belong to the calling thread, then the first task to run and the
    one after the last. Tasks are independent. `work` estimates their cycles in
    all, which decides whether other threads are worth waking.

    The last buffers are the results, and `written` has the bytes of each. The
    kernel writes all of them, unless `kept` is given: the bytes at the start of
    its only result that hold earlier values, or -1 if it writes all the same.

    What follows `reports` are fields of the `OcKernelRun` that the context's
    observer gets.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<RT_Buffer>:$buffers,
                       Variadic<Index>:$sizes, Index:$tasks, Index:$work,
                       Index:$scratch, Variadic<Index>:$written,
                       Optional<Index>:$kept, StrAttr:$nodes, Index:$operations,
                       Index:$byte_operations, Index:$data_bytes,
                       Index:$weight_bytes);
  let assemblyFormat = [{
    $kernel `(` $buffers `)` `[` $sizes `]` `tasks` $tasks `work` $work
    `scratch` $scratch `writes` $written (`keeps` $kept^)?
    `reports` $nodes `(` $operations `,` $byte_operations `,` $data_bytes `,`
    $weight_bytes `)` attr-dict
  }];
}

#endif
