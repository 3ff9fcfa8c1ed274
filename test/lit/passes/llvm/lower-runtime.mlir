// RUN: onnx-opt %s --split-input-file --verify-diagnostics --rt-lower | FileCheck %s

// Equal weights are stored once, and each begins a cache line.
// CHECK-LABEL: rt.weights = {{\[}}[0, dense<1> : tensor<3xi8>], [64, dense<2> : tensor<3xi8>]]
// CHECK-LABEL: func @oc_entry
// CHECK-COUNT-3: llvm.mlir.addressof @oc_weights
func.func @oc_entry() {
  %0 = rt.weight dense<1> : tensor<3xi8>
  %1 = rt.weight dense<2> : tensor<3xi8>
  %2 = rt.weight dense<1> : tensor<3xi8>
  return
}

// -----

// A check that fails leaves its message in the context and returns.
// CHECK-LABEL: func @oc_entry
// CHECK-SAME: (%[[CONTEXT:.*]]: !llvm.ptr)
// CHECK: cf.cond_br %false, ^{{.*}}, ^[[FAILED:bb[0-9]+]]
// CHECK: ^[[FAILED]]:
// CHECK: %[[TEXT:.*]] = llvm.mlir.addressof @[[MESSAGE:[a-z_0-9]+]]
// CHECK: llvm.call @oc_rt_fail(%[[CONTEXT]], %[[TEXT]],
// CHECK-NEXT: return
// CHECK: @[[MESSAGE]]("too short\00")
func.func @oc_entry() {
  %false = arith.constant false
  rt.check %false else "too short"()
  return
}

// -----

// A service that gives null ends the call, and the node is blamed.
// CHECK-LABEL: func @oc_entry
// CHECK: %[[MEMORY:.*]] = llvm.call @oc_rt_output(
// CHECK: %[[OK:.*]] = llvm.icmp "ne" %[[MEMORY]],
// CHECK: cf.cond_br %[[OK]], ^{{.*}}, ^[[FAILED:bb[0-9]+]]
// CHECK: ^[[FAILED]]:
// CHECK: llvm.call @oc_rt_blame(
// CHECK-NEXT: return
// CHECK: "node 'probs'\00"
func.func @oc_entry() {
  %size = arith.constant 16 : index
  %0 = rt.output 0(%size) loc("probs")
  return
}

// -----

// A launch is a row of a table, and only what a call gives is stored. A kernel's
// buffers and sizes come in one array.
// CHECK-LABEL: func @oc_entry
// CHECK: constant @kernel
// CHECK: %[[X:.*]] = llvm.call @oc_rt_input(
// CHECK-NEXT: %[[BITS:.*]] = llvm.ptrtoint %[[X]]
// CHECK: llvm.store %[[BITS]],
// CHECK-NOT: llvm.store
// CHECK: llvm.call @oc_rt_launch(
// CHECK: func @kernel(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: i64)
// CHECK: llvm.getelementptr %arg0[0]
// CHECK-NEXT: llvm.load {{.*}} -> !llvm.ptr
// CHECK: llvm.getelementptr %arg0[1]
// CHECK-NEXT: llvm.load {{.*}} -> i64
// CHECK: @launches(dense<{{.*}}> : tensor<18xi64>)
// CHECK: @launch_texts("\00kernel\00a, b\00")
func.func @oc_entry() {
  %n = arith.constant 1 : index
  %0 = rt.input 0
  rt.launch @kernel(%0) [%n] tasks %n work %n scratch %n writes %n reports "a, b"(%n, %n, %n, %n)
  return
}
func.func private @kernel(%y: memref<?xi8>, %n: index, %scratch: memref<?xi8>, %first: index, %end: index) {
  return
}

// -----

// expected-error @+1 {{there is no entry function; run nn-emit-loops}}
module {}
