// Ops that combine many elements into one, and so decide a kernel's loops.
//
// They accumulate f16 and bf16 in f32. The order of a sum is unspecified, but
// does not depend on the number of threads.
//
// The operands of a matmul or convolution have the result's element type, or
// are `ui8` and `i8` for a result of `i32`, or are `bf16` for one of `f32`. In
// that last form, denormal factors and sums may count as zero.

// `methods` are those of the interface that the op answers for itself.
class NN_AnchorOp<string mnemonic, list<string> methods,
                  list<Trait> traits = []>
    : NN_Op<mnemonic, traits # [
          Pure, DeclareOpInterfaceMethods<NN_AnchorOpInterface, methods>]>;

defvar NN_ProductMethods = ["getAccess", "getTerms", "getWeights"];

def NN_ReduceOp : NN_AnchorOp<"reduce", ["getTerms"], [InferTypeOpAdaptor]> {
  let summary = "Combines the elements along some axes";
  let description = [{
    `axes` is strictly increasing, and those axes have size 1 in the result.
    Reducing no elements gives the operation's identity. `max` and `min` give
    NaN if any element is.
  }];
  let arguments = (ins NN_Reduction:$kind, NN_NumberTensor:$input,
                       DenseI64ArrayAttr:$axes);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = "$kind $input $axes attr-dict `:` type($input)";
}

def NN_PoolOp : NN_AnchorOp<"pool", ["getAccess", "getTerms"]> {
  let summary = "Takes the sum or the largest element of each sliding window";
  let description = [{
    `input` is `[batch, spatial..., channels]`. On each spatial axis, tap `t` of
    the window for position `i` is at `i * stride + t * dilation - pad`. Taps
    outside `input` are skipped, so the result's type implies the far padding.
    `unpadded` promises that there are none, which dynamic sizes can make hard to
    prove.

    `argmax` gives the row-major spatial position of the first largest tap, as
    `i64`.
  }];
  let arguments = (ins NN_Pooling:$kind, NN_NumberTensor:$input,
                       DenseI64ArrayAttr:$window, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations, NN_DimsAttr:$pads,
                       UnitAttr:$unpadded);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = [{
    $kind $input `window` $window `strides` $strides `dilations` $dilations
    `pads` $pads attr-dict `:` type($input) `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_MatMulOp : NN_AnchorOp<"matmul", NN_ProductMethods, [InferTypeOpAdaptor]> {
  let summary = "Multiplies matrices";
  let description = [{
    `lhs` is `[batch..., m, k]`. `rhs` is `[batch..., k, n]`, or `[k, n]` to use
    one matrix for the whole batch. With `widens`, the result of `bf16` operands
    is `f32`.

    `sparse` says that `lhs` is likely to have many zeros, and promises that
    `rhs` is finite, so that their terms may be left out.
  }];
  let arguments = (ins NN_NumberTensor:$lhs, NN_NumberTensor:$rhs,
                       UnitAttr:$widens, UnitAttr:$sparse);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs)";
}

def NN_BlockMatMulOp : NN_AnchorOp<"block_matmul", ["getAccess", "getTerms"]> {
  let summary = "Multiplies by a matrix that is quantized in blocks of rows";
  let description = [{
    `lhs` is `[rows..., k]` and the result is `[rows..., n]`. The other operands
    are in panels of 16 columns, of which the last may have unused ones.

    `codes` is `[panels, words, 16]`, with the `k` codes of a column in the
    fields of its words, as `nn.fields` takes them. `scales` and `zeros` are
    `[panels, blocks, 16]`, and a block has a multiple of 16 rows. A weight is
    `(code - zero) * scale`.

    `bytes` allows each run of 16 or 32 elements of `lhs` to be rounded to whole
    multiples of 1/127 of its largest magnitude.
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$lhs, 3DTensorOf<[I32]>:$codes,
                       3DTensorOf<[F16, BF16, F32]>:$scales,
                       3DTensorOf<[UI8, F16, BF16, F32]>:$zeros, I64Attr:$bits,
                       UnitAttr:$bytes);
  let results = (outs RankedTensorOf<[F32]>:$result);
  let extraClassDeclaration = [{
    static constexpr int64_t panelWidth = 16, blockUnit = 16;
    int64_t getFieldsPerWord() { return 32 / int64_t(getBits()); }
    int64_t getBlockRows() {
      return getLhs().getType().getShape().back() /
             getScales().getType().getDimSize(1);
    }
  }];
  let assemblyFormat = [{
    operands `bits` `=` $bits attr-dict `:` type(operands) `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_ConvOp : NN_AnchorOp<"conv", NN_ProductMethods> {
  let summary = "Convolves channels-last data with filters";
  let description = [{
    `input` is `[batch, spatial..., channels]` and `filter` is
    `[window..., channels / groups, features]`. Each of `groups` equal runs of
    features reads its own run of channels. Taps and `unpadded` are as in `nn.pool`,
    but a tap outside `input` reads `fill`, or else zero.

    `counts` asks that the sums be exact wherever the products are small
    integers, which rules out any rewrite that changes the filter's values.
    `sparse` is as in `nn.matmul`.
  }];
  let arguments = (ins NN_NumberTensor:$input, NN_NumberTensor:$filter,
                       Optional<0DTensorOf<NN_Numbers>>:$fill,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       NN_DimsAttr:$pads,
                       DefaultValuedAttr<I64Attr, "1">:$groups,
                       UnitAttr:$unpadded, UnitAttr:$counts, UnitAttr:$sparse);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = [{
    $input `,` $filter (`fill` $fill^)? `strides` $strides `dilations`
    $dilations `pads` $pads attr-dict `:` type($input) `,` type($filter)
    (`,` type($fill)^)? `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_WinogradOp : NN_AnchorOp<"winograd", NN_ProductMethods,
    [SameOperandsAndResultElementType]> {
  let summary = "A 3x3 convolution by Winograd's minimal filtering";
  let description = [{
    As `nn.conv` with two spatial axes and unit strides, dilations and groups.
    `filter` is `[tile + 2, tile + 2, channels, features]`, transformed along
    both axes as `Winograd.h` says. Results are computed in squares of side
    `tile`, which is 2 or 4. A square is computed directly if its input has a
    value that is far larger than all in one of its windows, or not finite.
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$input, NN_FloatTensor:$filter,
                       NN_DimsAttr:$pads);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = [{
    $input `,` $filter `pads` $pads attr-dict `:` type($input) `,` type($filter)
    `to` type($result)
  }];
  let extraClassDeclaration = [{
    int64_t getTile() { return getFilter().getType().getDimSize(0) - 2; }
  }];
  let hasVerifier = 1;
}

def NN_SoftmaxOp : NN_AnchorOp<"softmax", [], [SameOperandsAndResultType]> {
  let summary = "exp(x - max(x)) / sum(exp(x - max(x))) over some axes";
  let arguments = (ins NN_FloatTensor:$input, DenseI64ArrayAttr:$axes);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = "$input $axes attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def NN_NormalizeOp : NN_AnchorOp<"normalize", [], [SameOperandsAndResultType]> {
  let summary = "(x - mean(x)) / sqrt(variance(x) + epsilon) over some axes";
  let description = [{
    The variance is the mean square of `x - mean(x)`, which stays accurate when
    the mean is large.
  }];
  let arguments = (ins NN_FloatTensor:$input, DenseI64ArrayAttr:$axes,
                       F64Attr:$epsilon);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = [{
    $input $axes `epsilon` `=` $epsilon attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def NN_AttentionOp : NN_AnchorOp<"attention", ["getTerms"], [InferTypeOpAdaptor,
    SameOperandsAndResultElementType]> {
  let summary = "softmax(query * key * scale + bias) * value";
  let description = [{
    `query` is `[batch..., m, d]`, `key` is `[batch..., d, n]`, `value` is
    `[batch..., n, e]` and `bias` is `[batch..., m, n]`. The softmax is over
    `n`. With `zero_nans`, weights that are NaN, as those of a fully masked row
    are, count as zero. So may those below 2^-110 of their row's largest.
  }];
  let arguments = (ins NN_FloatTensor:$query, NN_FloatTensor:$key,
                       NN_FloatTensor:$value, Optional<NN_FloatTensor>:$bias,
                       F64Attr:$scale, UnitAttr:$zero_nans);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`bias` $bias^)? attr-dict `:`
    type($query) `,` type($key) `,` type($value) (`,` type($bias)^)?
  }];
}

def NN_PartialAttentionOp : NN_AnchorOp<"partial_attention",
    ["getAccess", "getTerms"],
    [AllElementTypesMatch<["query", "key", "value", "result"]>]> {
  let summary = "The sums of attention over parts of the keys";
  let description = [{
    The operands are those of `nn.attention`. A query sees the keys from its
    element of `firsts` up to that of `ends`, which are `[batch..., m]`. A key that
    no query of its matrix sees may hold anything. With a positive `cap`, a scaled
    product `x` becomes `cap * tanh(x / cap)` before the bias is added.

    The keys are dealt into parts, in a way that depends only on the operands and
    the schedule, and the result is `[batch..., m, parts, e + 2]`. A part's last
    element is its peak: the largest score, or at least the lowest finite number.
    Before that is the sum of the weights `exp(score - peak)`, and before that the
    sums of the values times those. `AttentionParts.h` joins the parts.
  }];
  let arguments = (ins RankedTensorOf<[F32, F64]>:$query, NN_FloatTensor:$key,
                       NN_FloatTensor:$value, RankedTensorOf<[I64]>:$firsts,
                       RankedTensorOf<[I64]>:$ends,
                       Optional<NN_FloatTensor>:$bias, F64Attr:$scale,
                       DefaultValuedAttr<F64Attr, "0.0">:$cap);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = [{
    $query `,` $key `,` $value `from` $firsts `to` $ends (`bias` $bias^)?
    attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_AppendOp : NN_AnchorOp<"append", ["getAccess", "allowsEpilogue"], [
    AllElementTypesMatch<["cache", "fresh", "result"]>,
    AttrSizedOperandSegments]> {
  let summary = "Adds rows to a cache";
  let description = [{
    The three shapes differ only on `axis`, whose positions are called rows.
    Without `starts`, the result is the rows of `cache` and then those of `fresh`.

    `starts` and `drops` have an element, which is not negative, for each position
    on `sample_axis`. A sample's sequence is then its first `start` rows of `cache`,
    filled up with zeros, then its fresh rows, and then zeros. The result has as
    many of those rows as fit, after the first `drop`.

    Its kernel may be given one buffer as both `cache` and the result, if each row
    has the same place in both. The rows after the fresh ones are then unspecified.
  }];
  let arguments = (ins NN_ValueTensor:$cache, NN_ValueTensor:$fresh,
                       Optional<1DTensorOf<[I64]>>:$starts,
                       Optional<1DTensorOf<[I64]>>:$drops, I64Attr:$axis,
                       DefaultValuedAttr<I64Attr, "0">:$sample_axis);
  let results = (outs NN_ValueTensor:$result);
  let assemblyFormat = [{
    $cache `,` $fresh (`at` $starts^)? (`dropping` $drops^)? `axis` `=` $axis
    attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}
