#ifndef OC_NN_DIALECT
#define OC_NN_DIALECT

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/TensorEncoding.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::oc::nn";
  let summary = "Neural networks on tensors with symbolic shapes";
  let description = [{
    A small set of tensor operations with no versions, no optional behaviour and
    no implicit broadcasting. Each dynamic size in a type has an expression, so
    equal types have equal shapes. Signless integers are signed, and `i1` is a
    byte in memory.

    A tensor op cannot fail: `nn.check` states what must hold before it runs.
  }];
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    /// The format of saved IR, which a module states in `versionAttrName`.
    static constexpr int64_t formatVersion = 1;
    static constexpr ::llvm::StringLiteral versionAttrName = "nn.version";
    /// On the module: the name of the last `Stage` that it has been through.
    static constexpr ::llvm::StringLiteral stageAttrName = "nn.stage";
    /// On the module: texts about the model, as an array of `[key, value]`.
    static constexpr ::llvm::StringLiteral metadataAttrName = "nn.metadata";
    /// On the module: the strings that have the first numbers in every call.
    static constexpr ::llvm::StringLiteral stringsAttrName = "nn.strings";
    /// On the module: what the cost models take dynamic sizes to be, by name.
    static constexpr ::llvm::StringLiteral typicalAttrName = "nn.typical_sizes";
    /// Gives the model's name for an argument or result of its function.
    static constexpr ::llvm::StringLiteral nameAttrName = "nn.name";

    /// Says how an argument or result stands for a sequence or an optional: it
    /// is one of `OcForm`'s values.
    static constexpr ::llvm::StringLiteral formAttrName = "nn.form";
    /// On a result whose rank varies: the rank, as `#nn.dims`. Its type has
    /// further sizes of 1 in front.
    static constexpr ::llvm::StringLiteral rankAttrName = "nn.rank";

    /// Set by whoever can run code; see `evaluateConstants`.
    Evaluator evaluator;
  }];
}

// Expressions own memory, so the attribute keeps a vector and destroys it.
def NN_DimList : AttrOrTypeParameter<"::oc::nn::Shape", "",
                                     "::llvm::ArrayRef<::oc::nn::Dim>">;

def NN_DimsAttr : AttrDef<NN_Dialect, "Dims",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "dims";
  let summary = "a list of symbolic integers";
  let description = [{
    As a tensor's encoding it has one expression for each `?`:
    `tensor<?x?x384xf32, #nn.dims<batch, past + seq>>`.
  }];
  let parameters = (ins NN_DimList:$values);
  let skipDefaultBuilders = 1;
  let builders = [AttrBuilder<(ins "::llvm::ArrayRef<Dim>":$values), [{
    return $_get($_ctxt, Shape(values));
  }]>];
  let hasCustomAssemblyFormat = 1;
}

def NN_BlobAttr : AttrDef<NN_Dialect, "Blob", [TypedAttrInterface]> {
  let mnemonic = "blob";
  let summary = "tensor elements that lie in a file";
  let description = [{
    The elements are row-major and little-endian. A relative path starts at the
    folder of the file that is being parsed.
  }];
  let parameters = (ins AttributeSelfTypeParameter<"">:$type,
                        "::mlir::StringAttr":$file, "uint64_t":$offset,
                        "uint64_t":$length);
  let assemblyFormat = "`<` custom<Path>($file) `,` $offset `,` $length `>`";
}

def NN_Reduction : I32EnumAttr<"Reduction", "how elements are combined", [
    I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Min", 2, "min">,
    I32EnumAttrCase<"Product", 3, "product">]> {
  let cppNamespace = "::oc::nn";
}

def NN_Pooling : I32EnumAttr<"Pooling", "what is taken from a window", [
    I32EnumAttrCase<"Max", 0, "max">, I32EnumAttrCase<"ArgMax", 1, "argmax">,
    I32EnumAttrCase<"Sum", 2, "sum">]> {
  let cppNamespace = "::oc::nn";
}

def NN_Emitter : I32EnumAttr<"Emitter", "the form of a kernel's loops", [
    I32EnumAttrCase<"Loops", 0, "loops">,
    I32EnumAttrCase<"Transposition", 1, "transposition">,
    I32EnumAttrCase<"Rows", 2, "rows">, I32EnumAttrCase<"Tiles", 3, "tiles">,
    I32EnumAttrCase<"Narrow", 4, "narrow">,
    I32EnumAttrCase<"Stencil", 5, "stencil">,
    I32EnumAttrCase<"Winograd", 6, "winograd">,
    I32EnumAttrCase<"Attention", 7, "attention">,
    I32EnumAttrCase<"Scan", 8, "scan">, I32EnumAttrCase<"Scatter", 9, "scatter">,
    I32EnumAttrCase<"Sort", 10, "sort">,
    I32EnumAttrCase<"Suppress", 11, "suppress">,
    I32EnumAttrCase<"Blocks", 12, "blocks">,
    I32EnumAttrCase<"Append", 13, "append">,
    I32EnumAttrCase<"Forest", 14, "forest">,
    I32EnumAttrCase<"NonZero", 15, "nonzero">,
    I32EnumAttrCase<"Sparse", 16, "sparse">]> {
  let cppNamespace = "::oc::nn";
  let genSpecializedAttr = 0;
}

def NN_ScheduleSize : DefaultValuedParameter<"int64_t", "0">;

def NN_ScheduleAttr : AttrDef<NN_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "how a kernel's loops are laid out";
  let description = [{
    `#nn.schedule<tiles, lanes = 8, rows = 6, vectors = 2, block = 36, grain = 12>`

    Every vector has `lanes` elements, and 1 means scalar code. The other sizes
    mean what `docs/schedules.md` says for each emitter. A schedule changes a
    result only by rounding.
  }];
  let parameters = (ins EnumParameter<NN_Emitter>:$emitter, "int64_t":$lanes,
                        NN_ScheduleSize:$rows, NN_ScheduleSize:$vectors,
                        NN_ScheduleSize:$depth, NN_ScheduleSize:$block,
                        NN_ScheduleSize:$grain);
  let assemblyFormat = [{
    `<` $emitter `,` struct($lanes, $rows, $vectors, $depth, $block, $grain) `>`
  }];
  let genVerifyDecl = 1;
}

def NN_PlaceKind : I32EnumAttr<"PlaceKind", "whose memory a result is in", [
    I32EnumAttrCase<"Slot", 0, "slot">, I32EnumAttrCase<"Output", 1, "output">,
    I32EnumAttrCase<"Operand", 2, "reuses">]> {
  let cppNamespace = "::oc::nn";
  let genSpecializedAttr = 0;
}

def NN_PlaceAttr : AttrDef<NN_Dialect, "Place"> {
  let mnemonic = "place";
  let summary = "where a kernel's result is";
  let description = [{
    `slot 3` is working memory, which results may share. `output 0` belongs to the
    model, or to the control flow that the kernel is in. `reuses 1` takes over the
    memory of that operand, which nothing may read afterwards.
  }];
  let parameters = (ins EnumParameter<NN_PlaceKind>:$kind, "uint64_t":$number);
  let assemblyFormat = "`<` $kind $number `>`";
}

def NN_Stage : I32EnumAttr<"Stage", "the forms that a model takes, in order", [
    I32EnumAttrCase<"Imported", 0, "nn">,
    I32EnumAttrCase<"Optimized", 1, "optimized">,
    I32EnumAttrCase<"Fused", 2, "fused">, I32EnumAttrCase<"Planned", 3, "planned">,
    I32EnumAttrCase<"Scheduled", 4, "scheduled">,
    I32EnumAttrCase<"Loops", 5, "loops">,
    I32EnumAttrCase<"LLVM", 6, "llvm-dialect">]> {
  let cppNamespace = "::oc::nn";
  let genSpecializedAttr = 0;
}

defvar NN_Floats = [F16, BF16, F32, F64];
defvar NN_Integers = [I8, I16, I32, I64, UI8, UI16, UI32, UI64];
defvar NN_Numbers = NN_Floats # NN_Integers;
// Codes are only moved and bitcast. Each takes the low bits of a byte.
defvar NN_Codes = [F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, F8E8M0FNU,
                   F6E2M3FN, F6E3M2FN, F4E2M1FN, I<4>, UI<4>, I<2>, UI<2>];

// A string is its number among those of a call, in which equal strings have one
// number and the empty one has 0. Like a code, it is only moved and bitcast.
defvar NN_String = SI32;

def NN_Tensor : RankedTensorOf<NN_Numbers # [I1, NN_String] # NN_Codes>;
def NN_ValueTensor : RankedTensorOf<NN_Numbers # [I1]>;
def NN_BitsTensor : RankedTensorOf<NN_Integers # [I1]>;
def NN_IntegerTensor : RankedTensorOf<NN_Integers>;
def NN_NumberTensor : RankedTensorOf<NN_Numbers>;
def NN_FloatTensor : RankedTensorOf<NN_Floats>;
def NN_QuantizedTensor : RankedTensorOf<[I8, I16, UI8, UI16]>;
def NN_BoolTensor : RankedTensorOf<[I1]>;
def NN_IndexTensor : RankedTensorOf<[I32, I64]>;

class NN_Op<string mnemonic, list<Trait> traits = []>
    : Op<NN_Dialect, mnemonic, traits>;

#endif
