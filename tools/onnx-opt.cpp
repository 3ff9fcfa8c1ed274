// `mlir-opt` with the compiler's dialects, passes and pipelines.

#include "lib/driver/Dialects.h"
#include "passes/Passes.h"
#include "passes/export/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

extern "C" int oc_opt_main(int argc, char **argv) {
  oc::registerPassesAndPipelines();
  oc::registerExportPasses();
  mlir::DialectRegistry registry = oc::makeRegistry();
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv, "Runs onnx-compile's passes on MLIR\n", registry));
}
