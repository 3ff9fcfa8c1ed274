// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-emit-entry | FileCheck %s --implicit-check-not=nn.kernel --implicit-check-not=nn.check --implicit-check-not=@main

// Kernels are launched on their places, and the module keeps the signature.
// CHECK-LABEL: rt.inputs = {{\[}}["places", tensor<4xf32>, 0]], rt.outputs = {{\[}}["y", tensor<4xf32>, 0]]
// CHECK: func @oc_entry()
// CHECK: %[[X:.*]] = rt.input 0
// CHECK: %[[SLOT:.*]] = rt.arena
// CHECK: rt.launch @f(%[[X]], %[[SLOT]]) [] tasks %c3 work %c5 scratch %c7 writes %c16
// CHECK-SAME: reports "first"
// CHECK: rt.output_shape 0(%c4)
// CHECK-NEXT: %[[Y:.*]] = rt.output 0(%c16)
// CHECK-NEXT: rt.launch @f(%[[SLOT]], %[[Y]])
!v = tensor<4xf32>
func.func @main(%x: !v {nn.name = "places"}) -> (!v {nn.name = "y"}) {
  %0 = nn.kernel @f(%x) slot 0 {nodes = ["first"], traffic = #nn.dims<0, 0>} : (!v) -> !v
  %1 = nn.kernel @f(%0) output 0 {nodes = [], traffic = #nn.dims<0, 0>} : (!v) -> !v
  return %1 : !v
}
func.func private @f(memref<?xf32>, memref<?xf32>, memref<?xi8>, index, index)
    attributes {rt.demands = #nn.dims<3, 5, 7, 0, 0>}

// -----

// Only a check that depends on data waits for the work before it.
// CHECK-LABEL: rt.inputs = {{\[}}["checks",
// CHECK: rt.check {{.*}} "axis 1 of input 'checks' has size {}, but n is {}
// CHECK: rt.check {{.*}} "on shapes"
// CHECK: rt.launch
// CHECK: rt.read
// CHECK: rt.check {{.*}} "on data"
!m = tensor<?x?xf32, #nn.dims<n, n>>
func.func @main(%x: !m {nn.name = "checks"}) -> tensor<i64> {
  %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #nn.dims<0, 0>} : (!m) -> tensor<i64>
  nn.bind_dim "count" = %0 : tensor<i64>
  nn.check <data(count)> else "on data" <>
  nn.check <n> else "on shapes" <>
  return %0 : tensor<i64>
}
func.func private @f(memref<?xf32>, memref<?xi64>, memref<?xi8>, index, index)
    attributes {rt.demands = #nn.dims<1, 1, 0, 0, 0>}

// -----

// A size that may overflow is checked before memory is asked for.
// CHECK-LABEL: rt.inputs = {{\[}}["overflow",
// CHECK: rt.check {{.*}} "its sizes are too large"
// CHECK: rt.output 0
!v = tensor<?xf32, #nn.dims<n>>
!cube = tensor<?x?x?xf32, #nn.dims<n, n, n>>
func.func @main(%x: !v {nn.name = "overflow"}) -> !cube {
  %0 = nn.kernel @f(%x) output 0 {nodes = [], traffic = #nn.dims<0, 0>} : (!v) -> !cube
  return %0 : !cube
}
func.func private @f(memref<?xf32>, memref<?xf32>, memref<?xi8>, index, index)
    attributes {rt.demands = #nn.dims<1, 1, 0, 0, 0>}

// -----

!v = tensor<4xf32>
func.func @main(%x: !v) -> !v {
  // expected-error @+1 {{has no place in memory; run nn-plan-memory}}
  %0 = nn.kernel @f(%x) {nodes = [], traffic = #nn.dims<0, 0>} : (!v) -> !v
  return %0 : !v
}

// -----

!v = tensor<4xf32>
func.func @main(%x: !v) -> !v {
  // expected-error @+1 {{has no loops; run nn-outline-kernels and nn-emit-kernels}}
  %0 = nn.kernel(%x) output 0 : (!v) -> !v {
  ^bb0(%a: !v):
    nn.yield %a : !v
  }
  return %0 : !v
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{is outside any kernel; run nn-fuse}}
  %0 = nn.neg %x : tensor<4xf32>
  return
}
