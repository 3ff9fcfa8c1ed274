// The passes' names and options. Each one's contract opens its source file.

include "mlir/Pass/PassBase.td"

class OC_FunctionPass<string flag, string doc>
    : PassBase<flag, "::oc::ModelPass"> {
  let summary = doc;
}

def LayOutStates : OC_FunctionPass<"nn-lay-out-states",
    "Give spare rows to the states that are only appended to">;

def CleanUp : OC_FunctionPass<"nn-clean-up",
    "Run canonicalize and cse, if anything has changed since they last ran">;

def RecognizeComposites : OC_FunctionPass<"nn-recognize-composites",
    "Replace spelled-out LayerNorm, GELU and attention by single ops">;

def SplitAttention : OC_FunctionPass<"nn-split-attention",
    "Let threads share the keys of few queries, and heads the keys that repeat">;

def ExpandComposites : OC_FunctionPass<"nn-expand-composites",
    "Spell out the composite ops that have no kernel of their own"> {
  let options = [Option<"all", "all", "bool", "false", "Spell out every one">];
}

def ExpandGroupNorm : OC_FunctionPass<"nn-expand-group-norm",
    "Normalize groups of channels in a form that works in any layout">;

def PropagateLayout : OC_FunctionPass<"nn-propagate-layout",
    "Keep data channels-last between convolutions">;

def SplitGathers : OC_FunctionPass<"nn-split-gathers",
    "Copy the consecutive elements that a gather takes from each row">;

def ChoosePools : OC_FunctionPass<"nn-choose-pools",
    "Pool few channels as planes, and large windows an axis at a time">;

def SwapFactors : OC_FunctionPass<"nn-swap-factors",
    "Transpose the products whose weights are on the left">;

def MarkCountingFilters : OC_FunctionPass<"nn-mark-counting-filters",
    "Mark the convolutions whose sums a model may expect to be exact">;

def FoldBatchNorm : OC_FunctionPass<"nn-fold-batch-norm",
    "Fold per-channel scales and shifts into a convolution's weights and bias">;

def SinkWidening : OC_FunctionPass<"nn-sink-widening",
    "Rearrange quantized tensors and stored weights before they are widened">;

def NarrowProducts : OC_FunctionPass<"nn-narrow-products",
    "Multiply quantized tensors as bytes">;

def PackBlocks : OC_FunctionPass<"nn-pack-blocks",
    "Multiply floats by weights in blocks without dequantizing those">;

def NarrowScales : OC_FunctionPass<"nn-narrow-scales",
    "Store the scales of blocks in 16 bits where that loses nothing">;

def ChooseConvolutions : OC_FunctionPass<"nn-choose-convolutions",
    "Use Winograd's form of a convolution, or pad its input, where that is faster"> {
  let options = [Option<"winograd", "winograd", "bool", "true",
                        "Allow Winograd's form">,
                 Option<"bf16", "bf16", "bool", "false",
                        "Expect the direct form to multiply in bf16">];
}

def RoundFactors : OC_FunctionPass<"nn-round-factors",
    "Multiply by weights in bf16, and sum in f32">;

def FormBands : OC_FunctionPass<"nn-form-bands",
    "Run chains of layers on bands of rows that stay in the cache"> {
  let options = [
    Option<"minBytes", "min-bytes", "int64_t", "0",
           "The least size of a tensor that is cut, if not the tuned one">];
}

def FoldIntoLeaves : OC_FunctionPass<"nn-fold-into-leaves",
    "Do the work that follows a single tree once for each leaf">;

def MergeForests : OC_FunctionPass<"nn-merge-forests",
    "Make one forest of those that read the same rows">;

def PackForests : OC_FunctionPass<"nn-pack-forests",
    "Give each forest the tables that its kernel reads"> {
  let options = [Option<"plain", "plain", "bool", "false",
                        "Give it only those for walking">];
}

def SplitReductions : OC_FunctionPass<"nn-split-reductions",
    "Reduce in two steps where one would leave threads idle">;

def PackWeights : OC_FunctionPass<"nn-pack-weights",
    "Store weights in the order in which register tiles read them">;

def EvaluateConstants : OC_FunctionPass<"nn-evaluate-constants",
    "Compute what depends on constants alone"> {
  let options = [Option<"maxBytes", "max-bytes", "int64_t", "INT64_MAX",
                        "Leave values that involve a larger constant">];
}

def ZeroDenormalWeights : OC_FunctionPass<"nn-zero-denormal-weights",
    "Replace the denormal weights of products by zero">;

def BoundWeights : OC_FunctionPass<"nn-bound-weights",
    "Mark packed bytes whose products cannot overflow 16 bits in pairs">;

def MarkSparseProducts : OC_FunctionPass<"nn-mark-sparse-products",
    "Mark products that may leave out the zeros after a ReLU">;

def Fuse : OC_FunctionPass<"nn-fuse", "Group ops into kernels"> {
  let options = [Option<"plain", "plain", "bool", "false",
                        "Give each op a kernel of its own">];
}

def SplitKernels : OC_FunctionPass<"nn-split-kernels",
    "Store what a kernel would read with a division for each lane">;

def PlaceResults : OC_FunctionPass<"nn-place-results",
    "Let kernels write into concatenations, and update memory in place">;

def MergeKernels : OC_FunctionPass<"nn-merge-kernels",
    "Compute a result's pointwise readers in the kernel that stores it">;

def PlanMemory : OC_FunctionPass<"nn-plan-memory",
    "Assign each kernel's result to an output or a slot of working memory">;

def ChooseSchedules : OC_FunctionPass<"nn-choose-schedules",
    "Give each kernel an emitter and its sizes, unless it has them"> {
  let options = [
    Option<"cpu", "cpu", "std::string", "\"host\"", "The CPU to choose for">,
    Option<"plain", "plain", "bool", "false", "Choose scalar, untiled loops">,
    Option<"exact", "exact", "bool", "false",
           "Choose loops that give the same bits as those">];
}

def OutlineKernels : Pass<"nn-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Move each distinct kernel into a function";
}

def EmitKernels : Pass<"nn-emit-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn outlined kernels into loops, as their schedules say";
  let options = [
    Option<"cpu", "cpu", "std::string", "\"host\"", "The CPU to generate for">];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
    "::oc::rt::RTDialect"];
}

def EmitEntry : Pass<"nn-emit-entry", "::mlir::ModuleOp"> {
  let summary = "Turn the model into checks, memory and launches of its kernels";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::oc::rt::RTDialect"];
}

def RecordStage : Pass<"nn-record-stage", "::mlir::ModuleOp"> {
  let summary = "Note the stage that the module has reached, which verifies it";
  let options = [Option<"stage", "stage", "std::string", "", "The stage's name">];
}

def LowerRuntime : Pass<"rt-lower", "::mlir::ModuleOp"> {
  let summary = "Turn `rt` ops into calls of the runtime";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::LLVM::LLVMDialect"];
}

def ConvertFunctions : Pass<"loops-convert-functions", "::mlir::ModuleOp"> {
  let summary = "Convert the functions to the LLVM dialect, on all cores";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
