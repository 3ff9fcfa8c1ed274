// Pointwise ops. All operands have the result's shape.
//
// Floating-point ops follow IEEE 754 with no reassociation. f16 and bf16 are
// computed in f32 and rounded after each op. Integer arithmetic wraps.

class NN_UnaryOp<string mnemonic, Type tensor, string doc>
    : NN_Op<mnemonic, [Pure, NN_Pointwise, SameOperandsAndResultType]> {
  let summary = doc;
  let arguments = (ins tensor:$input);
  let results = (outs tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

class NN_BinaryOp<string mnemonic, Type tensor, string doc>
    : NN_Op<mnemonic, [Pure, NN_Pointwise, SameOperandsAndResultType]> {
  let summary = doc;
  let arguments = (ins tensor:$lhs, tensor:$rhs);
  let results = (outs tensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

class NN_BoolsLike<string source, string bools> : TypesMatchWith<
    bools # " has booleans in the shape of " # source, source, bools,
    "::oc::nn::boolsLike($_self)">;

class NN_CompareOp<string mnemonic, string doc>
    : NN_Op<mnemonic, [Pure, NN_Pointwise, AllTypesMatch<["lhs", "rhs"]>,
                       NN_BoolsLike<"lhs", "result">]> {
  let summary = doc;
  let arguments = (ins NN_ValueTensor:$lhs, NN_ValueTensor:$rhs);
  let results = (outs NN_BoolTensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs)";
}

def NN_NegOp : NN_UnaryOp<"neg", NN_NumberTensor, "Negation">;
def NN_AbsOp : NN_UnaryOp<"abs", NN_NumberTensor, "Absolute value">;
def NN_NotOp : NN_UnaryOp<"not", NN_BitsTensor, "Inverts each bit">;
def NN_FloorOp : NN_UnaryOp<"floor", NN_FloatTensor, "Rounds down">;
def NN_CeilOp : NN_UnaryOp<"ceil", NN_FloatTensor, "Rounds up">;
def NN_RoundOp : NN_UnaryOp<"round", NN_FloatTensor,
                            "Rounds to the nearest integer, ties to even">;
def NN_SqrtOp : NN_UnaryOp<"sqrt", NN_FloatTensor, "Square root">;
def NN_ExpOp : NN_UnaryOp<"exp", NN_FloatTensor, "e to the power of x">;
def NN_LogOp : NN_UnaryOp<"log", NN_FloatTensor, "Natural logarithm">;
def NN_SinOp : NN_UnaryOp<"sin", NN_FloatTensor, "Sine">;
def NN_CosOp : NN_UnaryOp<"cos", NN_FloatTensor, "Cosine">;
def NN_AtanOp : NN_UnaryOp<"atan", NN_FloatTensor, "Inverse tangent">;
def NN_SigmoidOp : NN_UnaryOp<"sigmoid", NN_FloatTensor, "1 / (1 + exp(-x))">;
def NN_TanhOp : NN_UnaryOp<"tanh", NN_FloatTensor, "Hyperbolic tangent">;
def NN_ErfOp : NN_UnaryOp<"erf", NN_FloatTensor, "Gauss error function">;
def NN_GeluOp : NN_UnaryOp<"gelu", NN_FloatTensor, "x * (1 + erf(x / sqrt(2))) / 2">;

def NN_AddOp : NN_BinaryOp<"add", NN_NumberTensor, "Sum">;
def NN_SubOp : NN_BinaryOp<"sub", NN_NumberTensor, "Difference">;
def NN_MulOp : NN_BinaryOp<"mul", NN_NumberTensor, "Product">;
def NN_DivOp : NN_BinaryOp<"div", NN_NumberTensor, "Quotient; integers round toward zero, and give any value for a zero divisor">;
def NN_RemOp : NN_BinaryOp<"rem", NN_NumberTensor,
    "What is left of a division that rounds toward zero, as C's fmod">;
def NN_PowOp : NN_BinaryOp<"pow", NN_FloatTensor, "Power, as C's pow"> {
  let hasCanonicalizeMethod = 1;
}
def NN_MinOp : NN_BinaryOp<"min", NN_NumberTensor, "Minimum; NaN if either operand is">;
def NN_MaxOp : NN_BinaryOp<"max", NN_NumberTensor, "Maximum; NaN if either operand is">;
def NN_AndOp : NN_BinaryOp<"and", NN_BitsTensor, "Conjunction of each bit">;
def NN_OrOp : NN_BinaryOp<"or", NN_BitsTensor, "Disjunction of each bit">;
def NN_XorOp : NN_BinaryOp<"xor", NN_BitsTensor, "Exclusive or of each bit">;
def NN_ShiftLeftOp : NN_BinaryOp<"shift_left", NN_IntegerTensor,
    "Shifts by `rhs` modulo the type's width">;
def NN_ShiftRightOp : NN_BinaryOp<"shift_right", NN_IntegerTensor,
    "Shifts by `rhs` modulo the type's width, and keeps a sign">;

def NN_EqualOp : NN_CompareOp<"equal", "lhs == rhs; false for NaN">;
def NN_LessOp : NN_CompareOp<"less", "lhs < rhs; false for NaN">;
def NN_LessEqualOp : NN_CompareOp<"less_equal", "lhs <= rhs; false for NaN">;

def NN_SelectOp : NN_Op<"select", [Pure, NN_Pointwise,
    AllTypesMatch<["if_true", "if_false", "result"]>,
    NN_BoolsLike<"result", "condition">]> {
  let summary = "Takes each element from one of two tensors";
  let arguments = (ins NN_BoolTensor:$condition, NN_Tensor:$if_true,
                       NN_Tensor:$if_false);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $condition `,` $if_true `,` $if_false attr-dict `:` type($result)
  }];
}

def NN_CastOp : NN_Op<"cast", [Pure, NN_Pointwise]> {
  let summary = "Converts elements to another type";
  let description = [{
    Floats round to nearest, ties to even. A float becomes an integer by
    rounding toward zero and saturating, with 0 for NaN. Integers wrap.
    Anything but zero becomes true.

    With `flushes`, a denormal `f32` may become a `bf16` zero.
  }];
  let arguments = (ins NN_ValueTensor:$input, UnitAttr:$flushes);
  let results = (outs NN_ValueTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_BitcastOp : NN_Op<"bitcast", [Pure, NN_Pointwise]> {
  let summary = "Reads each element's bytes as another type of the same size";
  let arguments = (ins NN_Tensor:$input);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasVerifier = 1;
}

def NN_QuantizeOp : NN_Op<"quantize", [Pure, NN_Pointwise,
    AllTypesMatch<["input", "scale"]>, AllTypesMatch<["zero", "result"]>]> {
  let summary = "round(input / scale) + zero, saturated to the result's type";
  let description = [{
    Ties round to even. NaN gives the lowest value.
  }];
  let arguments = (ins NN_FloatTensor:$input, NN_FloatTensor:$scale,
                       NN_QuantizedTensor:$zero);
  let results = (outs NN_QuantizedTensor:$result);
  let assemblyFormat = [{
    $input `,` $scale `,` $zero attr-dict `:` type($input) `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_DequantizeOp : NN_Op<"dequantize", [Pure, NN_Pointwise,
    AllTypesMatch<["input", "zero"]>, AllTypesMatch<["scale", "result"]>]> {
  let summary = "(input - zero) * scale";
  let arguments = (ins NN_QuantizedTensor:$input,
                       RankedTensorOf<NN_Floats # [I32]>:$scale,
                       NN_QuantizedTensor:$zero);
  let results = (outs RankedTensorOf<NN_Floats # [I32]>:$result);
  let assemblyFormat = [{
    $input `,` $scale `,` $zero attr-dict `:` type($input) `to` type($result)
  }];
  let hasVerifier = 1;
}

def NN_PReluOp : NN_Op<"prelu", [Pure, AllTypesMatch<["input", "result"]>,
                                 AllElementTypesMatch<["input", "slope"]>]> {
  let summary = "Scales negative elements by a slope for each channel";
  let description = [{
    Gives `x < 0 ? x * slope[i] : x`, where `i` is the position of `x` along
    `axis`.
  }];
  let arguments = (ins NN_NumberTensor:$input, NN_NumberTensor:$slope,
                       I64Attr:$axis);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = [{
    $input `,` $slope `axis` `=` $axis attr-dict `:` type($input) `,` type($slope)
  }];
  let hasVerifier = 1;
}
