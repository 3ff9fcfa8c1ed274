// Control flow. Beside tensors these ops carry integers, each as a symbol
// `data(name)`, so that a condition or a size can change from run to run.
//
// A body may use any value and symbol from outside. A symbol that it binds is
// not known after it. The ops have a side effect since they define symbols.

def NN_LoopOp : NN_Op<"loop", [MemoryEffects<[MemWrite]>, SingleBlock]> {
  let summary = "Repeats its body while a condition is not zero";
  let description = [{
    The state is `symbols`, which begin as `starts`, and the body's arguments,
    which begin as `inits`. `nn.exit` gives the next state. After the loop the
    symbols and the first results are the last state.

    Each further operand of `nn.exit` has a further result, which holds its
    elements from all iterations, one after another.
  }];
  let arguments = (ins Variadic<NN_Tensor>:$inits, StrArrayAttr:$symbols,
                       NN_DimsAttr:$starts, NN_DimsAttr:$condition);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inits `)` $symbols `from` $starts `while` $condition attr-dict `:`
    functional-type($inits, $results) $region
  }];
  let hasRegionVerifier = 1;
}

def NN_IfOp : NN_Op<"if", [MemoryEffects<[MemWrite]>, SingleBlock]> {
  let summary = "Runs its first body if a condition is not zero, else its second";
  let description = [{
    That body's `nn.exit` gives the results and the values of `symbols`.
  }];
  let arguments = (ins NN_DimsAttr:$condition, StrArrayAttr:$symbols);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$if_true, SizedRegion<1>:$if_false);
  let assemblyFormat = [{
    $condition `binds` $symbols attr-dict `:` `(` type($results) `)` $if_true
    `else` $if_false
  }];
  let hasRegionVerifier = 1;
}

def NN_ExitOp : NN_Op<"exit", [
    Pure, Terminator, ParentOneOf<["IfOp", "LoopOp"]>]> {
  let summary = "Ends a body, with tensors and a value for each symbol";
  let arguments = (ins Variadic<NN_Tensor>:$tensors, NN_DimsAttr:$values);
  let assemblyFormat = "`(` $tensors `)` $values attr-dict (`:` type($tensors)^)?";
}

def NN_CallOp : NN_Op<"call", [MemoryEffects<[MemWrite]>]> {
  let summary = "Runs an operator whose code is not in the model";
  let description = [{
    `callee` is the operator's name with its domain, and `opset` is the version of
    that domain. It may fail, and may give other results each time, so it runs
    wherever it stands.

    `input_names` has one for each input of the node. One that is empty is left
    out, and has no operand. Each of `parameters` is an `f32`, an `i64`, a string,
    an array of one of those, or the value of an `nn.constant`.

    The operator decides the sizes that are `max(data(name), 0)` for a name in
    `symbols`, which the op defines. Its other sizes must be as the types say.
  }];
  let arguments = (ins StrAttr:$callee, I64Attr:$opset,
                       Variadic<NN_Tensor>:$inputs, StrArrayAttr:$symbols,
                       DictionaryAttr:$parameters, StrArrayAttr:$input_names,
                       StrArrayAttr:$result_names);
  let results = (outs Variadic<NN_Tensor>:$results);
  let assemblyFormat = [{
    $callee `opset` $opset `(` $inputs `)` $parameters `binds` $symbols `names`
    $input_names `to` $result_names attr-dict `:` functional-type($inputs, $results)
  }];
  let extraClassDeclaration = [{
    /// The size that one of `symbols` stands for.
    static Dim sizeFor(::llvm::StringRef symbol);
    /// That one of `symbols` for a size that the operator decides, else null.
    ::mlir::StringAttr findSymbol(const Dim &size);
  }];
  let hasVerifier = 1;
}
